#include "core/output/json/what_if_json.h"

#include "core/output/code/code.h"
#include "core/output/json/json_values.h"
#include "core/output/wording/remarks.h"
#include "core/output/wording/warnings.h"

namespace hw {
namespace {

Json datasetJson(const DatasetFit& dataset) {
    const auto tooLongJson = [](const Sample& sample) {
        return Json{{"id", sample.id}, {"tokens", toJson(sample.tokens)}};
    };
    const auto lossJson = [](const DatasetFit::Loss& loss) {
        return Json{{"cap", toJson(loss.cap)},
                    {"share_of_samples", loss.samples},
                    {"share_of_tokens_if_truncated", loss.tokensIfTruncated},
                    {"share_of_tokens_if_dropped", loss.tokensIfDropped}};
    };
    return {{"samples", dataset.samples},
            {"tokens", toJson(dataset.tokens)},
            {"loss", toJson(dataset.loss, lossJson)},
            {"too_long", dataset.tooLong ? arrayOf(*dataset.tooLong, tooLongJson) : Json()}};
}

Json simulatedJson(const Simulated& device) {
    const auto peaksOfStep = [](const std::pair<const StepNumber, Peaks>& step) {
        return Json{{"step", step.first},
                    {"peak_allocated_bytes", toJson(step.second.allocated)},
                    {"peak_reserved_bytes", toJson(step.second.reserved)}};
    };
    return {{"rank", device.rank},
            {"device", device.device},
            {"fits", toJson(device.fits)},
            {"failing_step", toJson(device.failingStep)},
            {"capacity_bytes", toJson(device.available)},
            {"demand_bytes", toJson(device.memoryNeeded)},
            {"peak_allocated_bytes", toJson(device.outcome.peakAllocated)},
            {"peak_reserved_bytes", toJson(device.outcome.peakReserved)},
            {"retries", device.outcome.retries},
            {"self_check",
             {{"reproduces", device.check.reproduces()},
              {"requests", device.check.requests},
              {"agreeing", device.check.agreeing},
              {"peak_error", device.check.peakError}}},
            {"notes", sentences(device.notes)},
            {"steps", arrayOf(device.steps, peaksOfStep)}};
}

} // namespace

std::string whatIfJson(const Run& run, const WhatIfAnswer& answer) {
    const Simulated& result = deciding(answer.devices);
    Bytes peak;
    Bytes demand;
    for (const Simulated& device : answer.devices) {
        peak = std::max(peak, device.outcome.peakReserved);
        demand = std::max(demand, device.memoryNeeded);
    }
    const std::string code = result.leavesOutChange ? "" : codeOf(answer.change, run.analysis);
    return dumpJson({{"format", jsonFormatVersion},
                     {"fits", toJson(result.fits)},
                     {"headline", headlineOf(result, run.analysis)},
                     {"peak_reserved_bytes", toJson(peak)},
                     {"demand_bytes", toJson(demand)},
                     {"slowdown", toJson(result.slowdown)},
                     {"failing_step", toJson(result.failingStep)},
                     {"longest_that_fits", toJson(answer.longestThatFits)},
                     {"code", code.empty() ? Json() : Json(code)},
                     {"devices", arrayOf(answer.devices, simulatedJson)},
                     {"dataset", toJson(answer.dataset, datasetJson)},
                     {"warnings", sentences(run.warnings)}});
}

} // namespace hw
