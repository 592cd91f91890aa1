#pragma once

#include "app/commands/command.h"

#include <QJsonDocument>
#include <QJsonObject>

#include <sstream>

namespace hw::test {

struct Ended {
    int status = 0;
    std::string out;
    std::string err;

    [[nodiscard]] QJsonObject json() const { return QJsonDocument::fromJson(QByteArray::fromStdString(out)).object(); }
};

/// Runs a command line, without the program's name.
inline Ended run(std::vector<std::string> arguments, const Graphics* graphics = nullptr) {
    std::ostringstream out;
    std::ostringstream err;
    const int status = runCommandLine(std::move(arguments), {out, err, graphics});
    return {status, out.str(), err.str()};
}

} // namespace hw::test
