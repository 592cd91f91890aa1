#pragma once

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace hw::test {

inline std::vector<std::string> operator+(std::vector<std::string> words, const std::vector<std::string>& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
}
using Words = std::vector<std::string>;

/// Without what differs between a digest and its inputs.
inline QJsonObject analysisOf(const Words& paths) {
    QJsonObject json = run(Words{"analyze", "--json"} + paths).json();
    json.remove("warnings"); // they name their files
    json.remove("warning_kinds");
    QJsonObject log = json["log"].toObject();
    log.remove("metrics"); // a digest leaves those behind that the analysis does not read
    json["log"] = log;
    return json;
}

} // namespace hw::test
