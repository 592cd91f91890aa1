#include "core/analysis/changes/rewrites.h"
#include "core/analysis/compare/parts.h"

#include <cmath>

namespace hw {
namespace {

comparing::Side sideOf(bool isHead, const Analysis& analysis, ComparedRun& run) {
    const auto fullest = std::ranges::max_element(analysis.devices, {}, [](const DeviceDigest& each) {
        return std::pair(each.has.totals, std::max(each.peaks.allocated, comparing::demandOf(&each).value_or(Bytes())));
    });
    if (fullest == analysis.devices.end()) return {isHead, analysis, nullptr};
    run.deviceIndex = static_cast<std::size_t>(fullest - analysis.devices.begin());
    return {isHead, analysis, &*fullest};
}

std::optional<SavedChanges> savedChangesOf(const DeviceDigest* base, const DeviceDigest* head) {
    SavedChanges changes;
    for (const auto& [device, side] : {std::pair(base, &Both<Bytes>::base), std::pair(head, &Both<Bytes>::head)}) {
        if (device == nullptr || !device->model || !device->model->savesForBackward) return std::nullopt;
        const ModelSummary& model = *device->model;
        for (const auto& [part, bytes] : model.savedByPart) changes.parts[part].*side = bytes;
        changes.layers.resize(std::max(changes.layers.size(), model.savedByLayer.size()));
        for (std::size_t i = 0; i < model.savedByLayer.size(); ++i) changes.layers[i].*side = model.savedByLayer[i];
    }

    return changes;
}

void addChanges(Comparison& result, const DeviceDigest* base, const DeviceDigest* head) {
    const auto showsModel = [](const DeviceDigest* device) {
        return device != nullptr && device->remedies && device->remedies->wholeStep &&
               device->remedies->habits.layers > 0;
    };
    if (!showsModel(base) || !showsModel(head)) return;
    const StepHabits& a = base->remedies->habits;
    const StepHabits& b = head->remedies->habits;
    Changes made = changesBetween(a, b);
    Changes undone = changesBetween(b, a);
    // These have an opposite among the changes.
    std::erase_if(undone, [](const Change& change) {
        return change.kind == Change::Kind::Checkpointing || change.kind == Change::Kind::NoCheckpointing ||
               change.kind == Change::Kind::BatchSize;
    });
    const auto altersWeights = [](const Change& change) {
        return change.kind == Change::Kind::Bf16 || change.kind == Change::Kind::Shard;
    };
    const bool sameModel = std::abs((a.weights - b.weights).real()) <= a.weights.real() * threshold::sizeTolerance ||
                           std::ranges::any_of(made, altersWeights) || std::ranges::any_of(undone, altersWeights);
    if (!sameModel) return;
    result.made = std::move(made);
    result.undone = std::move(undone);
}

} // namespace

std::optional<double> ratioOf(const Difference<double>& change) {
    return change.base > 0 && change.head ? std::optional(*change.head / *change.base) : std::nullopt;
}

Comparison compare(const Analysis& base, const Analysis& head, StepNumber offset) {
    using namespace comparing;
    Comparison result;
    result.offset = offset;
    const Side a = sideOf(false, base, result.runs.base);
    const Side b = sideOf(true, head, result.runs.head);
    for (const auto add : {addPeaks, addSteps, addPace, addSites, addSettings}) add(result, a, b);
    result.saved = savedChangesOf(a.device, b.device);
    addChanges(result, a.device, b.device);
    return result;
}

Gate applyGate(const Comparison& comparison, const Allowance& allowance) {
    using enum Gate::Outcome;
    const auto& [base, head] = comparison.peakAllocated;
    if (!base || !head) return {Undecided, std::nullopt};
    const double* share = std::get_if<double>(&allowance);
    const Bytes allowed = share != nullptr ? Bytes::from(std::floor(*share * base->real())).value_or(Bytes(INT64_MAX))
                                           : std::get<Bytes>(allowance);
    if (*head - *base > allowed) return {Failed, allowed};
    // A run that dies early can show a lower peak than one that finishes.
    return {comparison.runs.head.peakDoubt == PeakDoubt::None ? Passed : Undecided, allowed};
}

} // namespace hw
