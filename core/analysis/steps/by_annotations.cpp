#include "core/analysis/steps/markers.h"
#include "core/text/pattern.h"

#include <charconv>

namespace hw {
namespace {

const Pattern& stepName() {
    static const Pattern pattern =
        R"((?i)^#*\s*(?:Profiler|(?:train(?:ing)?|global)[_ ]?)?(?:step|iter|iteration)[_ #:=\-]*(\d{0,15})\s*#*$)";
    return pattern;
}

} // namespace

bool namesStep(std::string_view annotation) { return stepName().foundIn(annotation); }

std::optional<StepStarts> startsByAnnotations(const History& history, const TrainingLog& /*log*/) {
    const Events& events = history.events();
    StepStarts result{.starts = {}, .lastIsWhole = false, .evidence = StepEvidence::Annotations};
    std::optional<Time> previousEnd;
    bool firstBeganEarlier = true;
    for (const Annotation& scope : *history.recording.annotations) {
        const auto match = stepName().find(scope.name);
        if (!match || (scope.start && previousEnd && scope.start < previousEnd)) continue; // nested in another
        previousEnd = scope.end;
        if (scope.end && scope.end < events.time[startOfRecording]) continue;

        StepStarts::Start start{events.firstFrom(scope.start.value_or(Time())), std::nullopt};
        if (StepNumber number = 0; !(*match)[1].empty()) {
            std::from_chars((*match)[1].begin(), (*match)[1].end(), number);
            start.number = number;
        }
        if (!result.starts.empty() && start.event <= result.starts.back().event) result.starts.pop_back();
        if (start.event == events.ids().limit || (!result.starts.empty() && start.event <= result.starts.back().event))
            continue;
        if (result.starts.empty()) firstBeganEarlier = scope.start < events.time[startOfRecording];
        result.starts.push_back(start);
        result.lastIsWhole = scope.end.has_value();
    }
    if (result.starts.empty()) return std::nullopt;

    // A scope that began before the first event was cut by the ring, unless recording began just before it too.
    if (history.startsLate() && firstBeganEarlier) {
        std::vector<StepStarts::Start> probe(result.starts.begin() + 1, result.starts.end());
        for (StepStarts::Start& later : probe) {
            const AllocRange rest = history.blocks().madeIn({later.event, events.ids().limit});
            if (!rest.empty()) later.event = history.blocks().allocatedAt[rest.first];
        }
        addFirstStart(history, probe.empty() ? events.ids().limit : probe.front().event, probe);
        if (!probe.empty() && probe.front().event == startOfRecording) result.starts.front().event = startOfRecording;
    }
    // A scope named "step" around the optimizer alone is no training step.
    if (!result.starts.front().number && history.optimizer.source != OptimizerCalls::Source::None) return std::nullopt;
    return result;
}

} // namespace hw
