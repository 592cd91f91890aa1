#include "core/run/digests/write_digest.h"

#include "core/io/compress.h"
#include "core/run/digests/digest_file.h"
#include "core/run/digests/extracts/allow_list.h"
#include "core/run/digests/extracts/extract.h"
#include "core/run/digests/short_paths.h"
#include "core/run/file_names.h"
#include "core/run/gather.h"
#include "core/run/read_source.h"
#include "core/text/text.h"

namespace hw {
namespace {

/// A digest is passed on, so of a log's folders it keeps only those that tell its rank, or the last one if another
/// input has the same name.
std::string storedNameOf(const std::string& path, bool nameIsShared) {
    std::filesystem::path rest = std::filesystem::path(path).relative_path();
    std::filesystem::path kept = rest.filename();
    for (bool first = nameIsShared; (first || rankInPath(kept.string()) != rankInPath(path)) && rest.has_parent_path();
         first = false) {
        rest = rest.parent_path();
        kept = rest.filename() / kept;
    }
    return kept;
}

std::optional<std::string> packedWhole(const Source& source, std::size_t space, Progress& progress) {
    std::atomic<bool> cutShort = false;
    std::optional<std::string> packed = compressed(*source.open(progress, cutShort), space);
    return cutShort ? std::nullopt : std::move(packed);
}

/// Each rank's digest has its own copy of the logs, so they must stay small.
struct LogSpace {
    std::vector<DigestFile::Log>& logs;
    std::size_t left = std::size_t{1} << 20;

    bool add(const std::string& name, std::optional<std::string> packed) {
        if (!packed) return false;
        left -= std::min(left, packed->size());
        logs.push_back({name, std::make_shared<std::string>(std::move(*packed))});
        return true;
    }
};

Extract withoutIds(Extract extract, const StandIns& standIns) {
    for (auto& [number, step] : extract.contents.log.steps)
        for (Sample& sample : step.samples)
            if (standIns && !sample.id.empty()) sample.id = standIns(sample.id);
    return extract;
}

std::string plainNameOfInput(const Source& source, std::size_t number) {
    const std::optional<int> rank = rankInPath(source.name);
    return (rank ? "rank" + std::to_string(*rank) + "/" : "") + "input " + std::to_string(number);
}

void carryLogs(Run& run, std::span<const Run::Input> logs, CarriedLogs carried, DigestFile& file, Progress& progress,
               const StandIns& standIns = {}) {
    std::map<std::string_view, int> uses;
    for (const Run::Input& input : logs) ++uses[baseName(input.source.name)];
    LogSpace whole{file.logs};
    LogSpace extracts{file.extracts};
    for (const Run::Input& input : logs)
        namingErrors(input.source, [&] {
            const Source& source = input.source;
            const std::string name = standIns ? plainNameOfInput(source, file.extracts.size() + 1)
                                              : storedNameOf(source.name, uses[baseName(source.name)] > 1);
            const bool wantedWhole = carried == CarriedLogs::Whole && formatOfExtract(source) == nullptr;
            if (wantedWhole && whole.add(name, packedWhole(source, whole.left, progress))) return;
            const bool extracted =
                extracts.add(name, encodeExtract(withoutIds(extractOf(source, run.options.log, progress), standIns),
                                                 input.format, extracts.left));
            if (wantedWhole || !extracted)
                run.warnings.push_back(
                    aboutFile(source.name, {WarningKind::LogNotInDigest, {{"extracted", extracted}}}));
        });
}

/// The other side reads the logs itself, so it needs only the warnings about files that it will not get.
void nameInputs(Run& run, std::size_t firstLog, DigestFile& file) {
    for (std::size_t i = 0; i < file.records.size(); ++i) {
        const Run::RecordingPlace& place = run.recordings[idAt<RecordingId>(i)];
        const Run::Input& input = run.inputs[place.input];
        if (place.digested || input.source.stamp == FileStamp())
            throw FileError(input.source.name, "a digest or an archive is sent as it is");
        std::tie(file.records[i].file, file.records[i].fingerprint) = std::pair(input.source.name, input.fingerprint);
    }
    for (const Run::Input& input : std::span(run.inputs).subspan(firstLog))
        file.otherInputs.push_back(input.source.name);
    std::erase_if(run.warnings, [](const Warning& each) {
        using enum WarningKind;
        return each.kind != SkippedFile && each.kind != NotesLeftOut && each.kind != OtherRun &&
               each.kind != EvaluationSamples;
    });
}

} // namespace

std::vector<Warning> writeDigest(const RunOptions& options, const std::vector<std::string>& paths,
                                 const std::string& output, CarriedLogs carried, Progress& progress) {
    Gathered gathered = gather(paths, options, progress);
    Run& run = *gathered.run;
    if (gathered.records.empty())
        throw FileError(paths.front(),
                        "there is no snapshot or profiler trace to digest; a log can be opened as it is");
    refuseToOverwriteInput(run, output);

    DigestFile file{std::move(gathered.records), {}};
    for (DigestRecord& record : file.records) keepWhatIsRead(record);
    if (carried == CarriedLogs::Names)
        nameInputs(run, gathered.firstLog, file);
    else
        carryLogs(run, std::span(run.inputs).subspan(gathered.firstLog), carried, file, progress);
    writeAtomically(output, encodeDigestFile(std::move(file)));
    return std::move(run.warnings);
}

std::string digestOfRun(const Run& run, const std::vector<std::string>& paths, const StandIns& standIns,
                        std::vector<Warning>& warnings, Progress& progress) {
    std::vector<Source> sources;
    sources.reserve(run.inputs.size());
    for (const Run::Input& input : run.inputs) sources.push_back(input.source);
    // Standard input and the demo have no path to read again, and another host's snapshots stay there.
    const bool hasPaths = !paths.empty() && std::ranges::count(paths, "-") == 0;
    Gathered gathered =
        hasPaths ? gather(paths, run.options, progress) : gather(run.name, sources, run.options, progress);
    Run& again = *gathered.run;
    again.warnings.clear();
    DigestFile file{std::move(gathered.records), {}};
    for (DigestRecord& record : file.records) {
        keepWhatIsRead(record);
        if (standIns && record.digest.model) record.digest.model->layerClass.clear();
    }
    const ShortPaths shortPaths(static_cast<bool>(standIns));
    carryLogs(again, std::span(again.inputs).subspan(gathered.firstLog), CarriedLogs::Extracts, file, progress,
              standIns);
    warnings = std::move(again.warnings);
    return encodeDigestFile(std::move(file));
}

} // namespace hw
