#include "core/analysis/structure/lifetimes.h"
#include "core/analysis/trace/statistics.h"
#include "core/analysis/trace/thresholds.h"

#include <numeric>

namespace hw {
namespace {

/// The blocks that are there when a step begins, and were there when the one before began. A variable that holds
/// the last step's output is not among them.
class AgedBlocks {
public:
    AgedBlocks(const History& history, std::span<const StepSpan> steps)
        : m_history(history),
          m_end(steps.empty() ? never : steps.back().events.first),
          m_change(steps.size() + 1),
          m_arrivals(steps.size() + 1),
          m_departures(steps.size() + 1) {
        const Allocations& blocks = history.blocks();
        for (std::size_t step = 0; step + 2 < steps.size(); ++step)
            for (const AllocId block : blocks.madeIn(steps[step].events)) {
                const EventId freedAt = blocks.freedAt[block];
                if (freedAt < steps[step + 2].events.first || history.categories[block] == Category::OptimizerState)
                    continue;
                const auto gone = static_cast<std::size_t>(
                    std::ranges::upper_bound(steps, freedAt, {},
                                             [](const StepSpan& each) { return each.events.first; }) -
                    steps.begin());
                m_change[step + 2] += blocks.requested[block];
                m_change[gone] -= blocks.requested[block];
                ++m_arrivals[step + 2];
                ++m_departures[gone];
                // The first step makes state that is meant to last.
                if (gone == steps.size() && (step > 0 || history.startsLate())) m_lasting.push_back(block);
                if (gone < steps.size()) m_freed[gone].push_back(block);
            }
    }

    [[nodiscard]] std::optional<Leak> leak(bool failed) const {
        const std::size_t count = m_change.size() - 1;
        std::vector<std::size_t> rises;
        std::vector<std::size_t> bursts;
        std::vector<Bytes> amounts;
        std::size_t others = 0; // steps in which blocks came and went, as in a buffer that is full
        for (std::size_t step = failed && count <= threshold::stepsToSeeALeak ? 2 : 3; step < count; ++step) {
            if (m_arrivals[step] > m_departures[step] && m_change[step] >= threshold::leastKept.bytes()) {
                rises.push_back(step);
                amounts.push_back(m_change[step]);
            } else if (!amounts.empty() && m_change[step] + amounts.back() < Bytes() &&
                       m_departures[step] >= 2 * m_arrivals[step]) {
                bursts.push_back(step);
            } else if (m_departures[step] > 0) {
                ++others;
            }
        }
        // A wrapped trace may show one step leak, and hold what all the others left.
        const std::vector<AllocId> older = olderOfTheSameCode();
        const std::size_t fewest = !failed ? threshold::leakingSteps.count()
                                   : older.size() >= threshold::leakingSteps && m_history.startsLate() ? 1
                                                                                                       : 2;
        if (rises.size() < fewest || static_cast<double>(others) > (rises.size() + others) * threshold::irregularPasses)
            return std::nullopt;
        const std::size_t gap =
            rises.size() == 1 ? 1 : (rises.back() - rises.front() + rises.size() - 2) / (rises.size() - 1);
        const std::size_t last = bursts.empty() ? rises.back() : std::max(rises.back(), bursts.back());
        if (count - 1 - last > 2 * gap - 1 || (!failed && isEmptiedOnPurpose(bursts))) return std::nullopt;

        Leak result;
        std::vector<AllocId> blocks = m_lasting;
        result.total = m_history.sizeOf(m_lasting) + m_history.sizeOf(older);
        for (const std::size_t burst : bursts)
            blocks.insert(blocks.end(), m_freed.at(burst).begin(), m_freed.at(burst).end());
        std::tie(result.site, result.ofSite) = largestSiteOf(m_history, blocks);
        Bytes risen;
        for (const Bytes amount : amounts) risen += amount;
        result.perStep =
            risen / static_cast<std::int64_t>(bursts.empty() ? rises.back() - rises.front() + gap : rises.size());
        result.steps = rises.size();
        result.bursts = bursts.size();
        for (const AllocId block : older)
            if (m_history.stackOf(block) == emptyStack || m_history.siteOf(block) == result.site)
                result.ofSite += m_history.sizeOf(block);
        return result;
    }

private:
    /// A buffer is emptied by one line of code, at even intervals. The collector runs wherever it happens to.
    [[nodiscard]] bool isEmptiedOnPurpose(std::span<const std::size_t> bursts) const {
        std::set<StackId> places;
        std::set<std::size_t> intervals;
        for (std::size_t i = 0; i < bursts.size(); ++i) {
            const AllocId block = m_freed.at(bursts[i]).front();
            const StackId place = m_history.events().stack[m_history.blocks().freedAt[block]];
            if (m_history.stacks[place].roles.has(FrameRole::Forward) && place != m_history.stackOf(block))
                return false;
            places.insert(place);
            if (i > 0) intervals.insert(bursts[i] - bursts[i - 1]);
        }
        return places.size() == 1 && intervals.size() <= 1;
    }

    /// What leaked in the first step, or before a wrapped trace begins. Such a block has lost its stack if it was freed
    /// before the dump, and is then told by its size: like the others, and a multiple of what they all are.
    [[nodiscard]] std::vector<AllocId> olderOfTheSameCode() const {
        const Allocations& blocks = m_history.blocks();
        if (m_lasting.empty()) return {};
        const Bytes largest =
            blocks.requested[std::ranges::max(m_lasting, {}, [&](AllocId block) { return blocks.requested[block]; })];
        std::set<StackId> stacks;
        for (const AllocId block : m_lasting)
            if (blocks.requested[block] * 100 > largest) stacks.insert(blocks.stack[block]);
        stacks.erase(emptyStack);
        std::int64_t unit = 0;
        for (const AllocId block : m_history.tracedBlocks())
            if (stacks.contains(blocks.stack[block]) && blocks.requested[block] * 3 > largest &&
                blocks.requested[block] > Bytes())
                unit = std::gcd(unit, blocks.requested[block].count);
        std::vector<AllocId> older;
        for (const AllocId block : AllocRange{{}, m_lasting.front()}) {
            const Bytes size = blocks.requested[block];
            const bool lostStack = blocks.stack[block] == emptyStack && blocks.allocatedAt[block] == startOfRecording;
            const bool alike = unit > 0 && size.count % unit == 0 && size * 3 > largest && size < largest * 3;
            if (blocks.freedAt[block] >= m_end && (lostStack ? alike : stacks.contains(blocks.stack[block])))
                older.push_back(block);
        }
        return older;
    }

    const History& m_history;
    EventId m_end;               ///< the start of the last step
    std::vector<Bytes> m_change; ///< at the start of each step
    std::vector<std::size_t> m_arrivals;
    std::vector<std::size_t> m_departures;
    std::vector<AllocId> m_lasting;
    std::map<std::size_t, std::vector<AllocId>> m_freed;
};

/// In a short trace: one line makes a block in every step, and none of them is ever freed.
std::optional<Leak> findShortLeak(const History& history, std::span<const StepSpan> steps) {
    constexpr std::size_t fewest = 3;
    if (steps.size() < fewest) return std::nullopt;
    const Allocations& blocks = history.blocks();
    std::map<StackId, std::map<std::size_t, Bytes>> kept;
    for (std::size_t step = 0; step < steps.size(); ++step)
        for (const AllocId block : blocks.madeIn(steps[step].events))
            if (blocks.freedAt[block] == never && history.traitsOf(block).site &&
                history.categories[block] != Category::OptimizerState)
                kept[blocks.stack[block]][step] += blocks.requested[block];
    Leak result;
    for (const auto& [stack, bySteps] : kept) {
        Bytes total;
        for (const auto& [step, bytes] : bySteps) total += bytes;
        if (bySteps.size() < steps.size()) continue;
        result.total += total;
        if (total > result.ofSite)
            std::tie(result.site, result.ofSite) = std::pair(history.frame(*history.stacks[stack].site), total);
    }
    result.steps = steps.size();
    result.perStep = result.total / std::ssize(steps);
    return result.perStep >= threshold::leastKept.bytes() ? std::optional(result) : std::nullopt;
}

/// The memory held between steps grows with nearly every step, and the steps' own needs do not.
std::optional<Leak> findRegrownBlock(const History& history, std::span<const StepSpan> steps) {
    constexpr std::size_t warmUp = 2;
    if (steps.size() < warmUp + threshold::stepsToSeeALeak.count()) return std::nullopt;
    const Curve& requested = history.replay.requested;
    const auto heldAt = [&](std::size_t step) { return requested[before(steps[step].events.first)]; };
    std::size_t rises = 0;
    for (std::size_t step = warmUp + 1; step < steps.size(); ++step) {
        if (heldAt(step) - heldAt(step - 1) >= threshold::leastKept.bytes()) ++rises;
        const bool emptied = rises >= 3 && (heldAt(step) - heldAt(warmUp)) * 2 < heldAt(step - 2) - heldAt(warmUp);
        if (emptied) return std::nullopt;
    }
    const std::size_t last = steps.size() - 1;
    if (20 * rises < 19 * (last - warmUp)) return std::nullopt;

    // A variable that holds the last output grows with the batch, and so does the step's first request.
    const Allocations& blocks = history.blocks();
    const auto opening = [&](std::size_t step) {
        const AllocRange made = blocks.madeIn(steps[step].events);
        Bytes total;
        for (const AllocId block : AllocRange{made.first, std::min(made.limit, idAt<AllocId>(indexOf(made.first) + 4))})
            total += blocks.requested[block];
        return total;
    };
    std::size_t batchRises = 0;
    for (std::size_t step = warmUp; step < last; ++step)
        if (opening(step) > opening(step - 1)) ++batchRises;
    if (static_cast<double>(last - warmUp - batchRises) < (last - warmUp) * threshold::irregularPasses)
        return std::nullopt;

    const EventId end = before(steps[last].events.first);
    std::vector<AllocId> recent = history.replay.activeAt(end);
    std::erase_if(recent, [&](AllocId block) { return blocks.allocatedAt[block] < steps[warmUp].events.first; });
    Leak result{.total = heldAt(last) - heldAt(warmUp), .steps = rises, .regrown = true};
    std::tie(result.site, result.ofSite) = largestSiteOf(history, recent);
    result.perStep = result.total / static_cast<std::int64_t>(last - warmUp);
    return result;
}

} // namespace

std::pair<Frame, Bytes> largestSiteOf(const History& history, std::span<const AllocId> blocks) {
    std::map<Frame, Bytes> sites;
    for (const AllocId block : blocks) sites[history.siteOf(block)] += history.sizeOf(block);
    if (sites.empty()) return {};
    return *sites.find(keyOfLargest(sites));
}

std::optional<Leak> findLeak(const History& history, std::span<const StepSpan> steps) {
    const bool failed = !history.events().failures().empty();
    if (const std::optional<Leak> leak = AgedBlocks(history, steps).leak(failed)) return leak;
    return steps.size() < threshold::stepsToSeeALeak && !failed ? findShortLeak(history, steps)
                                                                : findRegrownBlock(history, steps);
}

} // namespace hw
