#include "core/analysis/causes/causes.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {
namespace {

/// Figures that bear on the cause, without a claim that any of them is it.
void addObservations(const Case& found, std::vector<std::string>& evidence) {
    const Failure& failure = found.failure;
    const MemoryFigures& figures = failure.figures;
    if (figures.allocated && figures.reservedUnallocated)
        evidence.push_back(fmt::format("{} was allocated, and {} more was cached but could not serve the request.",
                                       formatBytes(*figures.allocated), formatBytes(*figures.reservedUnallocated)));
    if (figures.allowed)
        evidence.push_back(fmt::format("The process was limited to {}.", formatBytes(*figures.allowed)));
    if (failure.otherProcesses() > Bytes())
        evidence.push_back(fmt::format("Other processes held {}.", formatBytes(*failure.otherProcesses())));
    if (const auto growth = found.device != nullptr ? steadyGrowthOf(*found.device) : std::nullopt)
        evidence.push_back(fmt::format("Memory held between steps grew by {}, about {} a step.",
                                       formatBytes(growth->total), formatBytes(growth->perStep)));
    if (failure.traced && failure.traced->batch && !isInterlude(failure.traced->phase)) {
        const BatchComparison& batch = *failure.traced->batch;
        evidence.push_back(fmt::format("The failing batch was {} the size of the usual one, inferred from {}.",
                                       formatTimes(batch.standing.overMedian),
                                       counted(batch.standing.neighbours, "other step")));
    }
}

} // namespace

Verdict undetermined(const Case& found) {
    const Failure& failure = found.failure;
    Verdict verdict;
    verdict.cause = cause::undetermined;
    verdict.headline = found.whatHappened() + (failure.kind == FailureKind::DeviceOom ? "" : ": " + failure.summary) +
                       ". The cause is undetermined.";
    if (failure.traced) verdict.factoring = failure.traced->factoring;
    if (const auto request = found.requestEvidence(verdict.factoring)) verdict.evidence.push_back(*request);
    addObservations(found, verdict.evidence);

    if (!failure.traced)
        verdict.advice.emplace_back(
            "Record a snapshot: call torch.cuda.memory._record_memory_history(stacks=\"python\") at the start, and "
            "torch.cuda.memory._dump_snapshot(\"snapshot.pickle\") where the error is caught.");
    else if (!failure.traced->batch && found.device->steps.size() == 1 &&
             found.device->steps.front().events.first == startOfRecording)
        verdict.advice.emplace_back(
            "Record with a larger max_entries: the trace holds no whole step to compare the failing one with.");
    else
        verdict.advice.emplace_back(
            "No single sample stands out as the cause. The largest sites at the failure show what to shrink.");
    if (const LoggedStep* step = found.analysis.logged.find(failure.step); step == nullptr || !step->longest)
        verdict.advice.emplace_back("Before each step, write its samples to a file, a line each: {\"step\": 7, "
                                    "\"sample_id\": \"a1\", \"seq_len\": 812}.");
    return verdict;
}

} // namespace hw
