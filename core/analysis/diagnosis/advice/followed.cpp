#include "core/analysis/diagnosis/advice/advice.h"
#include "core/model/numbers.h"

namespace hw {
namespace {

/// Several roles or versions may each have such a setting, and any that is above 1 may be the one that counts.
bool areAllOne(const RunFacts& facts, const Pattern& path) {
    bool found = false;
    for (const auto& [name, value] : facts.settings)
        if (const std::optional<double> number = path.foundIn(name) ? wholeNumber(value) : std::nullopt) {
            if (number != 1) return false;
            found = true;
        }
    return found;
}

} // namespace

bool isFollowedAlready(const FailureContext& context, AdviceKind kind) {
    const RunFacts& facts = context.analysis.facts;
    const Pattern microBatch =
        R"((?:^|\.)(?:per_device_train_batch_size|(?:train_|ppo_)?micro_batch_size(?:_per_gpu)?|micro_train_batch_size|local_batch_size)$)";
    switch (kind) {
    case AdviceKind::SplitBatch:
        // A budget of tokens takes the place of the number of samples.
        return !isSwitchedOn(facts, "dynamic_b") &&
               areAllOne(facts, loggedSetting(facts, microBatch) ? microBatch : R"((?:^|\.)(?:train_)?batch_size$)");
    case AdviceKind::SplitEvaluation: return areAllOne(facts, R"((?:eval|val)_batch_size$)");
    case AdviceKind::SplitLogProbs:
        return !isSwitchedOn(facts, "dynamic_b") && areAllOne(facts, "log_prob_micro_batch_size");
    case AdviceKind::ServeFewer: return areAllOne(facts, "max_num_seqs$");
    case AdviceKind::CaptureFewerGraphs: return isSwitchedOn(facts, "enforce_eager$");
    case AdviceKind::ChunkLoss: return isSwitchedOn(facts, "liger_kernel$|use_fused_kernels$");
    case AdviceKind::Offload: return isSwitchedOn(facts, "optimizer_cpu_offload$|adam_offload$");
    case AdviceKind::LoadSmaller: return isSwitchedOn(facts, "load_in_4bit$");
    default: return false;
    }
}

} // namespace hw
