#include "core/analysis/structure/lifetimes.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>
#include <cmath>

namespace hw {
namespace {

/// Loading the model itself builds its weights, and copies none.
bool copiesState(const StackTraits& traits) {
    return movesState(traits.phase) && !(traits.phase == Phase::Load && traits.roles.has(FrameRole::Weights));
}

bool isBesideTraining(const StackTraits& traits) {
    return !traits.path.empty() && !traits.roles.has(FrameRole::Forward) && traits.phase != Phase::Backward &&
           traits.phase != Phase::Optimizer;
}

/// The sizes of the parameters, which a copy of them has too, in any precision.
struct Parameters {
    std::set<Bytes> sizes;
    Bytes total;

    [[nodiscard]] bool resemble(Bytes size) const {
        return std::ranges::any_of(std::array{size, size * 2, size / 2}, [this](Bytes wanted) {
            const auto found = sizes.upper_bound(wanted - Bytes(1024)); // a failed request is rounded
            return found != sizes.end() && *found <= wanted;
        });
    }
    [[nodiscard]] bool flattenTo(Bytes size) const {
        return std::ranges::any_of(std::array{0.5, 1.0, 2.0}, [&](double times) {
            return std::abs(size / total / times - 1) < 2 * threshold::sizeTolerance;
        });
    }
};

/// The stacks of the ordinary work: those that at least half of the whole steps have.
std::set<StackId> usualStacks(const History& history, std::span<const StepSpan> steps) {
    constexpr std::size_t enough = 8;
    std::map<StackId, std::size_t> counts;
    std::size_t seen = 0;
    for (const StepSpan& step : steps.last(std::min(enough, steps.size()))) {
        if (!step.complete) continue;
        ++seen;
        std::set<StackId> stacks;
        for (const AllocId block : history.blocks().madeIn(step.events)) stacks.insert(history.stackOf(block));
        for (const StackId stack : stacks) ++counts[stack];
    }
    std::set<StackId> usual;
    for (const auto& [stack, count] : counts)
        if (2 * count >= seen) usual.insert(stack);
    return usual;
}

/// What was made earlier, and never freed.
std::optional<StateCopy> leftOver(const History& history, std::vector<AllocId> copies, const Parameters& parameters,
                                  EventId failure) {
    std::erase_if(copies, [&](AllocId block) {
        if (history.traitsOf(block).phase != Phase::Load) return false;
        return history.categories[block] == Category::OptimizerState || !parameters.resemble(history.sizeOf(block));
    });
    if (copies.empty()) return std::nullopt;
    Bytes total = history.sizeOf(copies);
    // An optimizer that made no state of its own works on what was loaded: with Adam, twice the parameters.
    if (!history.optimizer.spans.empty() && history.traitsOf(copies.front()).phase == Phase::Load &&
        history.categoryBytesAt(failure)[Category::OptimizerState] * 2 < parameters.total)
        total -= parameters.total * 2;
    if (total <= parameters.total * threshold::leastCopy) return std::nullopt;
    const Phase phase = history.traitsOf(copies.back()).phase;
    return StateCopy{largestSiteOf(history, copies).first, movesState(phase) ? phase : Phase::Unknown, total};
}

} // namespace

std::optional<StateCopy> findStateCopy(const History& history, std::span<const StepSpan> steps, EventId failure) {
    const std::set<StackId> usual = usualStacks(history, steps);
    const auto firstWork = std::ranges::find_if(steps, &StepSpan::complete);
    const EventId settled = firstWork == steps.end() ? never : firstWork->events.limit;
    // Code that no frame's name gives away: it first runs after whole steps, and is no part of the model's work.
    const auto isUnusual = [&](EventId request, StackId stack) {
        return request >= settled && !usual.contains(stack) && isBesideTraining(history.stacks[stack]);
    };
    Parameters parameters;
    std::vector<AllocId> copies;
    for (const AllocId block : history.inUseAt(failure)) {
        const StackTraits& traits = history.traitsOf(block);
        const EventId request = history.blocks().allocatedAt[block];
        if (copiesState(traits) || isUnusual(request, history.stackOf(block)))
            copies.push_back(block);
        else if (history.categories[block] == Category::Parameters ||
                 (traits.path.empty() && request == startOfRecording))
            parameters.total += *parameters.sizes.insert(history.sizeOf(block)).first;
    }
    std::erase_if(copies, [&](AllocId block) {
        return !movesState(history.traitsOf(block).phase) && !parameters.resemble(history.sizeOf(block));
    });

    const Event failed = history.events().at(failure);
    const StackTraits& failing = history.stacks[failed.stack];
    if (failing.phase == Phase::Load && parameters.total == Bytes()) return std::nullopt; // it loads the model
    const bool hasTheirSize = parameters.flattenTo(failed.size) || parameters.resemble(failed.size);
    if (!copiesState(failing) && !(hasTheirSize && isUnusual(failure, failed.stack)))
        return leftOver(history, std::move(copies), parameters, failure);
    return StateCopy{history.siteAt(failure, failed.stack), movesState(failing.phase) ? failing.phase : Phase::Unknown,
                     history.sizeOf(copies) + failed.size, true};
}

} // namespace hw
