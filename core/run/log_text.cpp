#include "core/run/log_text.h"

#include "core/readers/log/log_parser.h"
#include "core/run/digests/extracts/extract.h"
#include "core/run/following/growing_log.h"
#include "core/text/text.h"

namespace hw {

LogText readLogText(const Run& run, std::size_t input, Progress& progress, std::int64_t from) {
    constexpr std::size_t mostLines = 300'000;
    constexpr std::size_t longestLine = 1000;
    const Source& source = run.inputs[input].source;
    return namingErrors(source, [&] {
        if (formatOfExtract(source) != nullptr) return LogText{.leftBehind = true};
        std::atomic<bool> cutShort = false;
        LogParser parser(run.options.log);
        LogText result;
        const bool grows = source.stamp != FileStamp() && isPlainText(source);
        const StreamPtr stream =
            grows ? startOf(source.openStored(), source.storedBytes) : source.open(progress, cutShort);
        if (grows) {
            result.wholeBytes = endOfLastLine(*stream, source.storedBytes);
            result.endsInPart = result.wholeBytes < source.storedBytes;
            stream->seek(from);
        }
        siftLog(*stream, [&](const SiftedLine& line) {
            progress.throwIfCancelled();
            const std::optional<StepNumber> underWay = parser.steps().underWay();
            parser.take(line);
            const bool namesStep = parser.steps().underWay() != underWay;
            const bool fails = std::ranges::any_of(line.triggers, &Trigger::signature);
            result.lines.push_back({printable(line.plain.substr(0, longestLine)),
                                    namesStep ? parser.steps().lastNamed() : underWay, namesStep, fails});
            if (result.lines.size() <= mostLines) return;
            result.lines.pop_front();
            ++result.dropped;
        });
        return result;
    });
}

} // namespace hw
