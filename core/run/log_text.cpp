#include "core/run/log_text.h"

#include "core/io/line_reader.h"
#include "core/io/text.h"
#include "core/readers/log/failure_signatures.h"
#include "core/readers/log/log_parser.h"
#include "core/run/read_source.h"

namespace hw {

LogText readLogText(const Run& run, std::size_t input, Progress& progress) {
    constexpr std::size_t mostLines = 300'000;
    constexpr std::size_t longestLine = 1000;
    static const PatternSet failures = [] {
        std::vector<Pattern> patterns;
        for (const FailureSignature& signature : failureSignatures()) patterns.push_back(signature.pattern);
        return PatternSet(patterns);
    }();
    const Source& source = run.inputs[input].source;
    return namingErrors(source, [&] {
        std::atomic<bool> cutShort = false;
        const StreamPtr stream = source.open(progress, cutShort);
        LineReader lines(*stream);
        LogParser parser(run.options.log, hasTaskLabels(lines.preview()));
        LogText result;
        std::string buffer;
        std::vector<int> hits;
        while (const auto line = lines.next()) {
            const std::optional<StepNumber> underWay = parser.steps().underWay();
            parser.take(*line);
            const bool namesStep = parser.steps().underWay() != underWay;
            const std::string_view plain = withoutColours(*line, buffer);
            failures.find(plain, hits);
            result.lines.push_back({printable(plain.substr(0, longestLine)),
                                    namesStep ? parser.steps().lastNamed() : underWay, namesStep, !hits.empty()});
            if (result.lines.size() <= mostLines) continue;
            result.lines.pop_front();
            ++result.dropped;
        }
        return result;
    });
}

} // namespace hw
