#include "core/analysis/changes/rewrites.h"
#include "core/analysis/changes/search.h"
#include "core/analysis/trace/thresholds.h"
#include "core/base/parallel.h"

#include <algorithm>
#include <bit>

namespace hw {
namespace {

/// The lowest of some values a little below one that fails, or 0. Most failures are close to it, and so are most tries.
std::int64_t lowestFailureBelow(std::int64_t value, const Holds& fits) {
    const auto reach = static_cast<std::int64_t>(value * threshold::reachOfLuck);
    const auto tries = std::min(reach, static_cast<std::int64_t>(threshold::triesForLuck.count()));
    const auto lowestFrom = [&](std::int64_t first) {
        for (std::int64_t i = first; i > 0; i -= 2)
            if (const std::int64_t lower = value - std::max(i, reach * i * i / tries / tries); !fits(lower))
                return lower;
        return value;
    };
    auto others = std::async(coreCount() > 1 ? std::launch::async : std::launch::deferred, lowestFrom, tries - 1);
    const std::int64_t own = lowestFrom(tries);
    const std::int64_t lowest = std::min(own, others.get());
    return lowest < value ? lowest : 0;
}

} // namespace

std::int64_t bisect(std::int64_t holding, std::int64_t failing, const Holds& holds) {
    while (std::abs(failing - holding) > 1) {
        const std::int64_t middle = (holding + failing) / 2;
        (holds(middle) ? holding : failing) = middle;
    }
    return holding;
}

std::optional<std::int64_t> largestThatFits(std::int64_t start, const Holds& mayFit, const Holds& fits) {
    constexpr std::int64_t mostDoublings = 16;
    constexpr std::int64_t finestSteps = 512;
    std::int64_t beyond = std::max<std::int64_t>(1, start);
    for (std::int64_t doublings = 0; mayFit(beyond); beyond *= 2)
        if (++doublings > mostDoublings) return std::nullopt;
    while (beyond > 1 && !mayFit(beyond / 2)) beyond /= 2;

    const std::int64_t unit = beyond / finestSteps + 1;
    const auto inUnits = [unit](const Holds& holds) {
        return [&holds, unit](std::int64_t units) { return holds(units * unit); };
    };
    std::int64_t found = 0;
    for (std::int64_t failing = bisect(beyond / 2 / unit, beyond / unit + 1, inUnits(mayFit)) + 1; failing > 0;
         failing = lowestFailureBelow(found, inUnits(fits)))
        found = bisect(0, failing, inUnits(fits));
    return found * unit;
}

std::optional<std::int64_t> largestThatFits(const Predictor& predictor, Change start, const Machine& machine,
                                            const Changes& others) {
    const auto with = [&](std::int64_t amount) {
        Changes changes = others;
        changes.push_back({start.kind, amount});
        return changes;
    };
    const auto mayFit = [&](std::int64_t amount) {
        return rewritten(predictor.steps().front(), with(amount)).demand() <= machine.limit();
    };
    // No value above the run's own counts, unless the run fits with that.
    const std::shared_future<bool> fitsAsItIs =
        std::async(std::launch::deferred, [&] { return predictor.isSure(others, machine); });
    const std::optional<std::int64_t> largest = largestThatFits(start.amount, mayFit, [&](std::int64_t amount) {
        if (amount == start.amount || (amount > start.amount && !fitsAsItIs.get())) return fitsAsItIs.get();
        return predictor.isSure(with(amount), machine);
    });
    // The run's own value needs no margin, so it may be sure where slightly smaller ones are not.
    return largest && *largest < start.amount && mayFit(start.amount) && fitsAsItIs.get() ? start.amount : largest;
}

std::optional<Tokens> longestThatFits(const Predictor& predictor, const Changes& changes, const Machine& machine) {
    // What fits in a pack depends on its other samples.
    if (!machine.limit() || includes(changes, Change::Kind::Packing)) return std::nullopt;
    const std::optional<Tokens> now = longestSampleOf(predictor.steps().front());
    if (!now) return std::nullopt;
    const auto longest = largestThatFits(predictor, {Change::Kind::LongestSample, now->count}, machine, changes);
    return longest > 0 ? std::optional(Tokens(*longest)) : std::nullopt;
}

std::optional<Prediction> capBelow(const Predictor& predictor, Tokens longest, const Machine& machine) {
    constexpr std::uint64_t roundParts = 8; // of a power of two, which gives 4,096, 4,608 and 5,120
    constexpr int tries = 3;
    auto cap = static_cast<std::uint64_t>((longest - longest * threshold::headroomOfCap).count);
    for (int attempt = 0; attempt < tries && cap > 0; ++attempt, --cap) {
        cap -= cap % std::max<std::uint64_t>(1, std::bit_floor(cap) / roundParts);
        const Changes capped{{Change::Kind::LengthCap, static_cast<std::int64_t>(cap)}};
        if (Prediction result = predictor.predict(capped, machine); result.fits == Fits::Yes) return result;
    }
    return std::nullopt;
}

std::optional<Prediction> splitThatFits(const Predictor& predictor, const Machine& machine) {
    constexpr Change::Kind kind = Change::Kind::SplitLongBatch;
    const StepHabits& habits = predictor.habits();
    if (!habits.samples || habits.microBatches == 0 || habits.mixesSamples || !predictor.applies({kind, 2}))
        return std::nullopt;
    for (const bool expands : {false, true})
        for (const std::int64_t parts : rewriteOf(kind)->amounts(habits)) {
            Changes changes{{kind, parts}};
            if (expands && machine.settings.expandableSegments) break;
            if (expands) changes.push_back({Change::Kind::AllocatorConf, 0, expandableConf});
            if (predictor.isSure(changes, machine)) return predictor.predict(changes, machine);
        }
    return std::nullopt;
}

} // namespace hw
