#include "core/run/run.h"

#include "core/io/sink.h"
#include "core/model/format.h"
#include "core/readers/own_output.h"
#include "core/run/read_histories.h"

namespace hw {

std::string Run::describeInputs() const {
    std::vector<std::pair<std::string_view, std::size_t>> counts;
    for (const Input& input : inputs) {
        auto known = std::ranges::find(counts, input.format, &decltype(counts)::value_type::first);
        if (known == counts.end()) known = counts.emplace(known, input.format, 0);
        ++known->second;
    }
    std::string text;
    for (const auto& [format, count] : counts)
        text += (text.empty() ? "" : " + ") +
                (count == 1 || format.ends_with('s') ? std::string(format) : counted(count, format));
    return text;
}

HistoryPtr Run::history(RecordingId id, Progress& progress) const {
    if (kept && id == keptId) return kept;
    if (const std::scoped_lock guard(loaned->lock); HistoryPtr held = loaned->histories[id].lock()) return held;
    const RecordingPlace place = recordings[id];
    const Source& source = inputs[place.input].source;
    if (place.digested)
        throw FileError(source.name, "a digest holds no history of allocations: add the snapshot that it was made of");
    progress.expect(source.storedBytes);
    if (source.fetch) source.fetch(progress);
    return namingErrors(source, [&] {
        const Progress whole(progress, source.storedBytes);
        constexpr double share = readingShare / (readingShare + replayShare);
        Progress reading = whole.stage(share);
        reading.expect(source.storedBytes);
        std::vector<Recording> read = readSource(source, sniffSource(source), {}, reading).recordings;
        if (place.index >= read.size() || read[place.index].events.recordedCount() != place.events)
            throw BadInput("the file has changed since it was opened");
        auto loaded = std::make_shared<const History>(std::move(read[place.index]), whole.stage(1 - share));
        const std::scoped_lock guard(loaned->lock);
        loaned->histories[id] = loaded;
        return loaded;
    });
}

void refuseToOverwriteInput(const Run& run, const std::string& path) {
    refuseToOverwrite(run.inputPaths, path);
    refuseToOverwriteWorkspace(path);
}

} // namespace hw
