#include "core/analysis/plan/fit.h"

#include "core/analysis/changes/search.h"
#include "core/analysis/diagnosis/advice/advice.h"
#include "core/analysis/digest/digest.h"
#include "core/analysis/plan/what_if.h"

#include <algorithm>

namespace hw {
namespace {

using enum Change::Kind;

/// One device, ready for predictions on the GPU in question.
struct FittedDevice {
    FittedDevice(const Analysis& analysis, const DeviceDigest& device, HistoryPtr recorded, const FitQuestion& question,
                 const Progress& progress)
        : history(std::move(recorded)),
          table(tableToSimulate(analysis, device, *history)),
          predictor(*table, progress),
          machine(machineFor(analysis, device, {.available = question.available, .gpuSize = question.gpuSize}, notes)) {
        if (!machine.limit()) throw NoAnswer(RemarkKind::NeedsGpuSize);
        available = *machine.limit();
        machine = machine.limitedTo(available - available.times(question.headroom));
        longest = longestThatFits(predictor, {}, machine);
    }

    [[nodiscard]] Prediction predict(const Changes& changes) const { return predictor.predict(changes, machine); }

    [[nodiscard]] std::optional<std::int64_t> largestBatch() const {
        const std::optional<std::int64_t> samples = predictor.habits().samples;
        return samples && predictor.marginOf({}) ? largestThatFits(predictor, {BatchSize, *samples}, machine)
                                                 : std::nullopt;
    }

    [[nodiscard]] std::optional<Prediction> lessCheckpointing() const {
        if (!predictor.applies({NoCheckpointing})) return std::nullopt;
        if (Prediction none = predict({{NoCheckpointing}}); none.fits == Fits::Yes) return none;
        const std::int64_t all = predictor.habits().checkpointedLayers;
        const auto layers = largestThatFits(
            all, [all](std::int64_t count) { return count < all; },
            [this](std::int64_t count) { return predictor.isSure({{NoCheckpointing, count}}, machine); });
        return layers > 0 ? std::optional(predict({{NoCheckpointing, *layers}})) : std::nullopt;
    }

    [[nodiscard]] std::vector<Prediction> options(const SearchLimits& limits) const {
        const auto allows = [&](Change::Kind kind) { return std::ranges::count(limits.without, kind) == 0; };
        std::vector<Prediction> found;
        if (allows(AllocatorConf) && !machine.settings.expandableSegments)
            if (Prediction alone = predict({{AllocatorConf, 0, expandableConf}}); alone.fits == Fits::Yes)
                found.push_back(std::move(alone));
        std::ranges::move(cheapestThatFit(predictor, machine, limits), std::back_inserter(found));
        std::erase_if(found, [](const Prediction& each) { return isRuledOut(each.changes, {}); });
        if (const auto split = allows(SplitLongBatch) ? splitThatFits(predictor, machine) : std::nullopt)
            found.push_back(*split);
        if (const auto cap = longest && allows(LengthCap) ? capBelow(predictor, *longest, machine) : std::nullopt)
            found.push_back(*cap);
        std::ranges::stable_sort(found, std::greater(), &Prediction::fits);
        return found;
    }

    std::vector<Remark> notes;
    HistoryPtr history;
    std::unique_ptr<const StepTable> table;
    Predictor predictor;
    Machine machine; ///< less the headroom
    Bytes available;
    std::optional<Tokens> longest;
};

void lower(Prediction& prediction, const Prediction& other) {
    prediction.demand = std::max(prediction.demand, other.demand);
    prediction.probablyFits =
        (prediction.fits == Fits::Yes || prediction.probablyFits) && (other.fits == Fits::Yes || other.probablyFits);
    prediction.fits = std::min(prediction.fits, other.fits);
}

/// What was found on the fullest device, as it fares on all so far.
struct Findings {
    Findings(std::span<const Change::Kind> ruledOut, const FittedDevice& device, const FitQuestion& question)
        : asItIs(device.predict({})),
          remedies{asItIs.demand, device.predictor.steps().front().hasWholeSteps, device.predictor.habits(), {asItIs}},
          largestBatch(device.largestBatch()),
          available(device.available),
          notes(device.notes) {
        constexpr std::size_t effort = 4'000'000;
        SearchLimits limits{question.without, 4, effort};
        limits.without.insert(limits.without.end(), ruledOut.begin(), ruledOut.end());
        if (asItIs.fits == Fits::Yes)
            lessCheckpointing = device.lessCheckpointing();
        else
            remedies.options = device.options(limits);
        addNotesOn(device.predictor, remedies.options.empty() ? asItIs : remedies.options.front(), notes);
    }

    void tryOn(const FittedDevice& device) {
        largestBatch = std::min(largestBatch, device.largestBatch());
        lower(asItIs, device.predict({}));
        for (Prediction& option : remedies.options) lower(option, device.predict(option.changes));
        if (lessCheckpointing) lower(*lessCheckpointing, device.predict(lessCheckpointing->changes));
    }

    void promiseNothing() {
        lower(asItIs, {});
        for (Prediction& option : remedies.options) lower(option, {});
        lessCheckpointing.reset();
        largestBatch.reset();
    }

    Prediction asItIs;
    Remedies remedies;
    std::optional<Prediction> lessCheckpointing;
    std::optional<std::int64_t> largestBatch;
    Bytes available;
    std::vector<Remark> notes;
};

/// Only an outlier leaves the other batches whole.
std::vector<Change::Kind> changesNotToOffer(const Analysis& analysis, const DeviceDigest* device) {
    std::vector<Change::Kind> kinds = changesRuledOut(analysis, device);
    if (analysis.verdict.cause != cause::outlierSample) kinds.push_back(SplitLongBatch);
    return kinds;
}

std::vector<const DeviceDigest*> fullestFirst(const Analysis& analysis) {
    std::vector<const DeviceDigest*> devices;
    for (const DeviceDigest& device : analysis.devices)
        if (device.events > 1 && device.has.totals) devices.push_back(&device);
    std::ranges::stable_sort(devices, std::greater(), [](const DeviceDigest* each) {
        return each->remedies ? each->remedies->demand : each->peaks.allocated;
    });
    return devices;
}

} // namespace

FitAnswer fit(const Analysis& analysis, const HistoryLoader& historyOf, const FitQuestion& question,
              const Progress& progress) {
    const DeviceDigest* fullest = nullptr;
    std::optional<Findings> found;
    std::map<const DeviceDigest*, std::optional<Tokens>> longest;
    std::size_t digested = 0;
    for (const DeviceDigest* each : fullestFirst(analysis)) {
        HistoryPtr history = historyOf(*each);
        digested += history ? 0U : 1U;
        if (!history) continue;
        const FittedDevice device(analysis, *each, std::move(history), question, progress);
        longest[each] = device.longest;
        if (found) found->tryOn(device);
        if (!found) fullest = each;
        if (!found) found.emplace(changesNotToOffer(analysis, each), device, question);
    }
    if (!found) throw NoAnswer(RemarkKind::NeedsHistory, {{"digest", digested > 0}});

    const std::optional<Bytes> growth = fullest->growthPerStep();
    if (growth) found->notes.insert(found->notes.begin(), {RemarkKind::StillGrowing, {{"each", growth}}});
    if (digested > 0) found->notes.push_back({RemarkKind::OtherRanksLeftOut, {{"count", digested}}});
    if (addReasonsForNoPromise(analysis, found->notes) || growth || digested > 0) found->promiseNothing();

    FitAnswer answer{fullest->rank,        found->available,   question.headroom,
                     found->asItIs.demand, found->asItIs.fits, found->remedies.habits};
    for (const Prediction& option : found->remedies.options)
        answer.options.push_back(adviceFor(analysis, *fullest, found->remedies, option));
    rankByCost(analysis, answer.options);
    answer.largestBatch = found->largestBatch;
    answer.longestSample = longestOnEveryDevice(analysis, [&](const DeviceDigest& device) { return longest[&device]; });
    if (found->lessCheckpointing && found->lessCheckpointing->fits == Fits::Yes)
        answer.lessCheckpointing = adviceFor(analysis, *fullest, found->remedies, *found->lessCheckpointing);
    answer.notes = std::move(found->notes);
    return answer;
}

} // namespace hw
