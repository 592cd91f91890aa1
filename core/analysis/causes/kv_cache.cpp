#include "core/analysis/causes/causes.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {

std::optional<Verdict> kvCache(const Case& found) {
    if (found.failure.kind != FailureKind::KvCache) return std::nullopt;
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
