#include "tests/support/files.h"

#include "core/run/read_source.h"

#include <QJsonDocument>

namespace hw::test {

std::string fixture(std::string_view path) { return HIGHWATER_SOURCE_DIR "/tests/fixtures/" + std::string(path); }

std::string runFolder(const QString& name) {
    return name == "demo" ? HIGHWATER_SOURCE_DIR "/resources/demo" : fixture("runs/" + name.toStdString());
}

QJsonObject truthOf(const QString& name) {
    return QJsonDocument::fromJson(QByteArray::fromStdString(bytesOf(fixture("truth/" + name.toStdString() + ".json"))))
        .object();
}

std::string bytesOf(const std::string& path) { return readUpTo(*openFile(path), SIZE_MAX); }

RunPtr load(const std::vector<std::string>& paths, const RunOptions& options) {
    Progress progress;
    return loadRun(paths, options, progress);
}

Contents read(std::string_view bytes, const LogOptions& options) {
    Progress progress;
    const Source source = memorySource("input", bytes);
    return readSource(source, sniffSource(source), options, progress);
}

std::string refusalOf(std::string_view bytes) {
    try {
        read(bytes);
    } catch (const BadInput& error) {
        return error.what();
    }
    return {};
}

std::string Scratch::path(std::string_view name) const {
    return m_folder.path().toStdString() + "/" + std::string(name);
}

std::string Scratch::write(std::string_view name, std::string_view bytes) {
    const std::filesystem::path file = path(name);
    std::filesystem::create_directories(file.parent_path());
    writeAtomically(file, bytes);
    return file;
}

RunPtr loadFiles(const std::vector<std::pair<std::string, std::string>>& namesAndBytes) {
    Scratch scratch;
    for (const auto& [name, bytes] : namesAndBytes) scratch.write(name, bytes);
    return load({scratch.path()});
}

} // namespace hw::test
