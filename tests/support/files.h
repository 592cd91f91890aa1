#pragma once

#include "core/readers/format.h"
#include "core/run/run.h"

#include <QJsonObject>
#include <QTemporaryDir>
#include <QTest>

namespace hw::test {

/// The path of a file or folder under tests/fixtures.
std::string fixture(std::string_view path);
/// The folder of a recorded run, the demo among them, and what PyTorch itself counted in it.
std::string runFolder(const QString& name);
QJsonObject truthOf(const QString& name);

std::string bytesOf(const std::string& path);
RunPtr load(const std::vector<std::string>& paths, const RunOptions& options = {});

/// Sniffs and reads bytes as a file's content.
Contents read(std::string_view bytes, const LogOptions& options = {});
/// The cause for which the bytes are refused, or "" if they are read.
std::string refusalOf(std::string_view bytes);

/// A temporary folder.
class Scratch {
public:
    [[nodiscard]] std::string path(std::string_view name = {}) const;
    /// Returns the file's path.
    std::string write(std::string_view name, std::string_view bytes);

private:
    QTemporaryDir m_folder;
};

/// Loads a run that is made of these files alone.
RunPtr loadFiles(const std::vector<std::pair<std::string, std::string>>& namesAndBytes);

} // namespace hw::test

#define VERIFY_CONTAINS(text, part)                                                                                    \
    QVERIFY2(std::string(text).find(part) != std::string::npos, std::string(text).c_str())

namespace hw {

template <class Tag> char* toString(const Quantity<Tag>& quantity) { return QTest::toString(quantity.count); }

} // namespace hw
