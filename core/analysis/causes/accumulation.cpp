#include "core/analysis/advice/advice.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {
namespace {

/// The Hugging Face Trainer joins each evaluation batch's outputs to those before, on the card.
constexpr const char* joinsOutputs = "^(?:torch_pad_and_concatenate|nested_concat)$";

void addAdvice(const Case& found, Advice& advice) {
    if (found.tracebackHas(joinsOutputs) || found.tracebackHas("^evaluation_loop$"))
        advice.insert(
            advice.begin(),
            {"Set eval_accumulation_steps=1, which moves each batch's outputs to the CPU (untested).",
             "Or reduce the logits with preprocess_logits_for_metrics, or set prediction_loss_only (untested)."});
    if (found.tracebackHas(joinsOutputs) || found.failure.phaseByStack() == Phase::Evaluation)
        advice.emplace_back("A smaller batch will not help: the loop would keep as much, in more passes.");
}

/// Every step runs this loop, as a recurrent model does over its sequence. What is new is how long it went on.
Finding longSequence(const Case& found, const Hoard& hoard, const std::string& loop) {
    const double times = static_cast<double>(hoard.passes) / static_cast<double>(hoard.usualPasses);
    Finding finding{.verdict = {.cause = cause::outlierSample,
                                .confidence = Confidence::Medium,
                                .site = hoard.site,
                                .sample = BlamedSample{.timesTypical = times, .inferred = true}},
                    .bytes = hoard.total,
                    .suffices = true,
                    .inShort = fmt::format("one batch is at least {} as long as usual (inferred)", formatTimes(times))};
    Verdict& verdict = finding.verdict;
    verdict.headline = fmt::format("{} because {}.", found.whatHappened(), finding.inShort);
    verdict.evidence.push_back(fmt::format("{} had gone round {} times, where the steps before needed about {}, and "
                                           "had kept {}. How long it would have gone on is unknown.",
                                           capitalized(loop), hoard.passes, hoard.usualPasses,
                                           formatBytes(hoard.total)));
    addSmallerStep(found, verdict.advice, 2);
    addLengthCap(found, verdict.advice);
    return finding;
}

} // namespace

std::optional<Finding> accumulation(const Case& found) {
    const std::optional<Hoard> hoard = found.failure.traced ? found.failure.traced->hoard : std::nullopt;
    if (!hoard) {
        if (!found.tracebackHas(joinsOutputs)) return std::nullopt;
        Finding finding{.verdict = {.cause = cause::accumulation, .confidence = Confidence::High},
                        .bytes = found.failure.figures.requested.value_or(Bytes()) * 2,
                        .suffices = true,
                        .inShort = "evaluation keeps every batch's outputs on the card"};
        finding.verdict.headline = fmt::format("{} because {}.", found.whatHappened(), finding.inShort);
        finding.verdict.evidence.emplace_back(
            "The traceback ends where the Trainer joins one more batch's logits to all the earlier ones.");
        if (const auto request = found.requestEvidence(std::nullopt)) finding.verdict.evidence.push_back(*request);
        addAdvice(found, finding.verdict.advice);
        return finding;
    }
    if (hoard->total * 20 < found.failure.figures.allocated) return std::nullopt;

    const std::string loop = hoard->loop ? "the loop in " + hoard->loop->function : "a loop";
    if (hoard->usualPasses >= 2 && hoard->passes >= 2 * hoard->usualPasses) return longSequence(found, *hoard, loop);
    Finding finding =
        Finding::of(found, cause::accumulation, hoard->total,
                    fmt::format("{0} kept the result of each pass: {1} so far", loop, formatBytes(hoard->total)));
    // A loop that sums its passes' losses needs all of them to the end, so what it has kept so far says too little.
    finding.suffices = finding.suffices || hoard->total * 3 > found.failure.figures.allocated;
    Verdict& verdict = finding.verdict;
    verdict.site = hoard->site;
    verdict.headline = fmt::format("{} because {}.", found.whatHappened(), finding.inShort);
    const Bytes each = hoard->total / static_cast<std::int64_t>(hoard->passes - 1);
    verdict.evidence.insert(verdict.evidence.begin(),
                            fmt::format("Each of {} passes added about {}, most of it allocated at {}.",
                                        hoard->passes - 1, formatBytes(each), describe(hoard->site)));
    verdict.advice.push_back(
        fmt::format("Reduce each result, or move it to the CPU, inside the loop{}. For a loss that "
                    "is trained on, call backward() there; validate under torch.no_grad(). That saves {} (estimated).",
                    hoard->loop ? " at " + locationOf(*hoard->loop) : "", formatBytes(hoard->total, 1)));
    addAdvice(found, verdict.advice);
    return finding;
}

} // namespace hw
