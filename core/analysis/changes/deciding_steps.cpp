#include "core/analysis/changes/deciding_steps.h"

#include <algorithm>

namespace hw {
namespace {

double largestEvaluationIn(const StepTable& table, std::size_t step) {
    double largest = 0;
    for (const Batch& batch : table.sizes.batches.of(step))
        if (table.history.stacks[batch.kind].phase == Phase::Evaluation) largest = std::max(largest, batch.scale);
    return largest;
}

Tokens tokensIfPacked(const StepTable& table, const StepSummary& step) {
    const bool counts = table.logged != nullptr && table.shape.rows > 1 && (step.complete || step.failedAt);
    const LoggedStep* logged = counts ? table.logged->find(step.number) : nullptr;
    Tokens total;
    for (const Sample& sample : logged != nullptr ? std::span(logged->samples) : std::span<const Sample>())
        total += sample.tokens;
    return total;
}

} // namespace

std::vector<std::size_t> decidingSteps(const StepTable& table) {
    std::vector<std::size_t> chosen;
    // The latest of equals, which has the optimizer's state.
    const auto choose = [&](auto weightOf) {
        std::pair<double, std::size_t> best;
        for (std::size_t i = 0; i < table.steps.size(); ++i) best = std::max(best, {weightOf(i, table.steps[i]), i});
        if (best.first > 0 && std::ranges::count(chosen, best.second) == 0) chosen.push_back(best.second);
    };
    const auto isWhole = [&](const StepSummary& step) {
        return step.complete || table.steps.size() == 1 || (!step.failedAt && step.events.first != startOfRecording);
    };
    choose([](std::size_t, const StepSummary& step) { return step.failedAt ? 1.0 : 0.0; });
    choose([](std::size_t, const StepSummary& step) { return step.failedAt ? step.scale : 0.0; });
    // Rounding tells steps apart that are the same. The peak of one that tries kernels says nothing.
    const auto peakOf = [&](const StepSummary& step) {
        return step.failedAt ? 0 : table.history.hasTrialsIn(step.events) ? 1 : step.peaks.requested.real();
    };
    choose([&](std::size_t, const StepSummary& step) { return isWhole(step) ? peakOf(step) : 0; });
    choose([&](std::size_t, const StepSummary& step) { return peakOf(step); });
    // Once the fullest step is mended, the largest evaluation, batch or pack may take its place.
    choose([&](std::size_t index, const StepSummary&) { return largestEvaluationIn(table, index); });
    choose([&](std::size_t index, const StepSummary& step) { return index > 0 && step.complete ? step.scale : 0; });
    choose(
        [&](std::size_t index, const StepSummary& step) { return index > 0 ? tokensIfPacked(table, step).real() : 0; });
    return chosen;
}

bool hasLeftovers(const StepTable& table, std::size_t step) {
    if (step == 0 || !table.steps[step - 1].complete) return false;
    const History& history = table.history;
    const EventId start = table.steps[step].events.first;
    Bytes left;
    for (const AllocId block : history.blocks().madeIn(table.steps[step - 1].events))
        if (isKeptAt(history, block, start)) left += history.sizeOf(block);
    return left > table.steps[step].peaks.requested * threshold::sizeTolerance;
}

std::pair<std::size_t, std::size_t> stretchAround(const StepTable& table, std::size_t step) {
    constexpr std::size_t mostEvents = 60'000;
    const auto isQuick = [&](std::size_t first, std::size_t last) {
        return eventsOfSteps(table, first, last).size() <= mostEvents;
    };
    std::size_t first = step;
    std::size_t last = step;
    if (hasLeftovers(table, step)) --first;
    // Not all of cuDNN's trials can be told from its work, and it empties the cache after them.
    const auto isUsual = [&](std::size_t index) { return !table.history.hasTrialsIn(table.steps[index].events); };
    while (first > 0 && isQuick(first - 1, last) && (isUsual(first - 1) || !isUsual(step))) --first;
    while (last + 1 < table.steps.size() && !table.steps[step].failedAt && isQuick(first, last + 1)) ++last;
    return {first, last};
}

EventRange stepUpToFailure(const StepTable& table) {
    const StepSummary* step = table.stepAt(*table.failure);
    return {step != nullptr ? step->events.first : startOfRecording, after(*table.failure)};
}

EventRange eventsOfSteps(const StepTable& table, std::size_t first, std::size_t last) {
    if (table.steps.empty()) return table.failure ? stepUpToFailure(table) : table.history.events().ids();
    const StepSummary& end = table.steps[last];
    return {table.steps[first].events.first, end.failedAt ? after(*end.failedAt) : end.events.limit};
}

} // namespace hw
