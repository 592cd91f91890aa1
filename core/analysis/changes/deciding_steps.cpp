#include "core/analysis/changes/deciding_steps.h"

#include "core/analysis/model/forward_pass.h"

#include <algorithm>

namespace hw {

std::vector<std::size_t> decidingSteps(const StepFacts& facts) {
    std::vector<std::size_t> chosen;
    // The latest of equals, which has the optimizer's state.
    const auto choose = [&](auto weightOf) {
        std::pair<double, std::size_t> best;
        for (std::size_t i = 0; i < facts.steps.size(); ++i) best = std::max(best, {weightOf(i, *facts.steps[i]), i});
        if (best.first > 0 && std::ranges::count(chosen, best.second) == 0) chosen.push_back(best.second);
    };
    const auto isWhole = [&](const StepSummary& step) {
        return step.complete || facts.steps.size() == 1 || (!step.failedAt && step.events.first != startOfRecording);
    };
    choose([](std::size_t, const StepSummary& step) { return step.failedAt ? 1.0 : 0.0; });
    choose([](std::size_t, const StepSummary& step) { return step.failedAt ? step.scale : 0.0; });
    // Rounding tells steps apart that are the same.
    choose([&](std::size_t, const StepSummary& step) {
        return isWhole(step) && !step.failedAt ? step.peaks.requested.real() : 0;
    });
    choose([&](std::size_t, const StepSummary& step) { return step.failedAt ? 0 : step.peaks.requested.real(); });
    // Once the fullest step is mended, the largest evaluation, batch or pack may take its place.
    choose([&](std::size_t index, const StepSummary&) {
        double largest = 0;
        for (const Pass& pass : facts.sizes.passes.of(index))
            if (facts.sizes.history.stacks[pass.kind].phase == Phase::Evaluation)
                largest = std::max(largest, pass.scale);
        return largest;
    });
    choose([&](std::size_t index, const StepSummary& step) { return index > 0 && step.complete ? step.scale : 0; });
    choose([&](std::size_t index, const StepSummary& step) {
        const LoggedStep* logged =
            facts.logged != nullptr && facts.shape.rows > 1 ? facts.logged->find(step.number) : nullptr;
        Tokens total;
        for (const Sample& sample : logged != nullptr ? std::span(logged->samples) : std::span<const Sample>())
            total += sample.tokens;
        return index > 0 && (step.complete || step.failedAt) ? total.real() : 0;
    });
    return chosen;
}

bool hasLeftovers(const StepFacts& facts, std::size_t step) {
    if (step == 0 || !facts.steps[step - 1]->complete) return false;
    const History& history = facts.sizes.history;
    const EventId start = facts.steps[step]->events.first;
    Bytes left;
    for (const AllocId block : history.blocks().madeIn(facts.steps[step - 1]->events))
        if (isKeptAt(history, block, start)) left += history.blocks().requested[block];
    return left > facts.steps[step]->peaks.requested * threshold::sizeTolerance;
}

std::pair<std::size_t, std::size_t> stretchAround(const StepFacts& facts, std::size_t step) {
    constexpr std::size_t mostEvents = 60'000;
    const auto isQuick = [&](std::size_t first, std::size_t last) {
        return eventsOfSteps(facts, first, last).size() <= mostEvents;
    };
    std::size_t first = step;
    std::size_t last = step;
    if (hasLeftovers(facts, step)) --first;
    while (first > 0 && isQuick(first - 1, last)) --first;
    while (last + 1 < facts.steps.size() && !facts.steps[step]->failedAt && isQuick(first, last + 1)) ++last;
    return {first, last};
}

EventRange eventsOfSteps(const StepFacts& facts, std::size_t first, std::size_t last) {
    const Events& events = facts.sizes.history.events();
    if (facts.steps.empty()) {
        const std::vector<EventId> failures = events.failures();
        return {startOfRecording, failures.empty() ? events.ids().limit : after(failures.front())};
    }
    const StepSummary& end = *facts.steps[last];
    return {facts.steps[first]->events.first, end.failedAt ? after(*end.failedAt) : end.events.limit};
}

} // namespace hw
