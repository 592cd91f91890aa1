#include "core/run/log_text.h"

#include "core/readers/log/log_parser.h"
#include "core/run/digests/extracts/extract.h"
#include "core/run/read_source.h"
#include "core/text/text.h"

namespace hw {

LogText readLogText(const Run& run, std::size_t input, Progress& progress) {
    constexpr std::size_t mostLines = 300'000;
    constexpr std::size_t longestLine = 1000;
    const Source& source = run.inputs[input].source;
    return namingErrors(source, [&] {
        if (formatOfExtract(source) != nullptr) return LogText{.leftBehind = true};
        std::atomic<bool> cutShort = false;
        LogParser parser(run.options.log);
        LogText result;
        siftLog(*source.open(progress, cutShort), [&](const SiftedLine& line) {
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
