#include "core/run/side_files.h"

#include "core/readers/table/side_tables.h"
#include "core/run/inputs.h"
#include "core/run/remote/host.h"
#include "core/run/remote/host_path.h"

namespace hw {
namespace {

template <class Read> auto readFile(const std::string& path, Progress& progress, Read read) {
    const std::vector<Source> sources = InputFinder({path}, std::nullopt).find(progress).sources;
    if (sources.size() != 1 || !sources.front().named) throw FileError(path, "is a folder; name one file");
    std::atomic<bool> cutShort = false;
    return namingErrors(sources.front(), [&] {
        auto result = read(*sources.front().open(progress, cutShort));
        if (cutShort) throw Truncated("truncated: the compressed data ends early");
        return result;
    });
}

} // namespace

std::optional<std::vector<SweepPoint>> loadSweepTable(const std::string& path, Progress& progress) {
    std::error_code ignored;
    if (const auto remote = hostPathOf(path); remote && Host(remote->host).list(remote->path, progress).isFolder)
        return std::nullopt;
    if (path != "-" && std::filesystem::is_directory(path, ignored)) return std::nullopt;
    return readFile(path, progress, readSweepTable);
}

std::vector<Sample> loadDatasetLengths(const std::string& path, const LogOptions& options,
                                       std::vector<Warning>& warnings, Progress& progress) {
    Dataset dataset = readFile(path, progress, [&](ByteStream& stream) { return readDatasetLengths(stream, options); });
    if (dataset.skipped > 0)
        warnings.push_back(aboutFile(path, {WarningKind::SamplesWithoutLength, {{"count", dataset.skipped}}}));
    return std::move(dataset.samples);
}

} // namespace hw
