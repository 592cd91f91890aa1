#include "core/analysis/advice/advice.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {

namespace {

/// An engine takes its share at the start, so a later failure is one of what it left outside.
std::optional<Verdict> whileServing(const Case& found) {
    const RunFacts& facts = found.analysis.facts;
    const bool hasCache = facts.figures.contains("kv_cache_bytes") || facts.figures.contains("key_cache_bytes");
    if (found.failure.kind != FailureKind::DeviceOom || (facts.framework != "vLLM" && facts.framework != "SGLang") ||
        !hasCache ||
        !std::ranges::any_of(found.failure.traceback,
                             [](const Frame& frame) { return rolesOf(frame).has(FrameRole::InferenceEngine); }) ||
        otherProcess(found))
        return std::nullopt;
    Verdict verdict{.cause = cause::kvCache, .confidence = Confidence::Medium};
    verdict.headline =
        found.whatHappened() +
        " because the inference engine's share of the card leaves too little for its activations (inferred).";
    verdict.evidence.emplace_back("The engine failed in its own work, after it had set its KV cache aside.");
    if (const auto request = found.requestEvidence(std::nullopt)) verdict.evidence.push_back(*request);
    const std::optional<std::string> share = loggedSetting(facts, "gpu_memory_utilization|mem_fraction_static");
    verdict.advice = {
        fmt::format("Lower {}{} (untested).", settingName(facts, Knob::EngineShare), share ? " from " + *share : ""),
        fmt::format("Or lower {} (untested).",
                    facts.framework == "vLLM" ? "max_num_batched_tokens" : "--chunked-prefill-size")};
    return verdict;
}

} // namespace

std::optional<Verdict> kvCache(const Case& found) {
    if (found.failure.kind != FailureKind::KvCache) return whileServing(found);
    Verdict verdict;
    verdict.cause = cause::kvCache;
    verdict.confidence = Confidence::High;
    verdict.headline = capitalized(found.failure.summary) + ".";
    verdict.evidence.emplace_back("The engine says so itself.");
    if (const auto size = found.analysis.facts.figures.find("kv_cache_bytes");
        size != found.analysis.facts.figures.end())
        verdict.evidence.push_back(fmt::format("It had {} for the cache.", formatFigure(size->first, size->second)));
    const bool tooLarge = found.failure.summary.find("outside") != std::string::npos;
    verdict.advice.emplace_back(
        tooLarge
            ? "Lower its share (gpu_memory_utilization, mem_fraction_static) or max_num_seqs (untested)."
            : "Raise its share (gpu_memory_utilization, mem_fraction_static), lower the longest length that it serves, "
              "or shard the model further (untested).");
    return verdict;
}

} // namespace hw
