#pragma once

#include "core/analysis/changes/prediction.h"
#include "core/analysis/diagnosis/failures.h"
#include "core/analysis/diagnosis/kinds.h"

namespace hw {

struct Cause {
    std::string_view key; ///< as in the JSON
    std::string_view label;

    bool operator==(const Cause& other) const { return key == other.key; }
};

namespace cause {
constexpr Cause none{"none", "No failure"};
constexpr Cause cannotTell{"none", "No history"};
constexpr Cause outlierSample{"outlier_sample", "Outlier sample"};
constexpr Cause expertImbalance{"expert_imbalance", "Expert imbalance"};
constexpr Cause lengthGrowth{"length_growth", "Growing lengths"};
constexpr Cause leak{"leak", "Leak"};
constexpr Cause accumulation{"accumulation", "Accumulation in a loop"};
constexpr Cause transition{"transition", "Load, save or sync"};
constexpr Cause fragmentation{"fragmentation", "Fragmentation"};
constexpr Cause tooLarge{"too_large", "Too large"};
constexpr Cause stepChanged{"step_changed", "The step changed"};
constexpr Cause otherProcess{"other_process", "Another process"};
constexpr Cause outsideAllocator{"outside_allocator", "Outside the allocator"};
constexpr Cause memoryCap{"memory_cap", "Memory cap"};
constexpr Cause absurdRequest{"absurd_request", "Absurd request"};
constexpr Cause undetermined{"undetermined", "Cause undetermined"};
constexpr Cause kvCache{"kv_cache", "KV cache"};
constexpr Cause hostMemory{"host_memory", "Host memory"};
constexpr Cause notMemory{"not_memory", "Not a memory failure"};
} // namespace cause

enum class Confidence : std::uint8_t { Low, Medium, High };

constexpr std::string_view nameOf(Confidence confidence) {
    return confidence == Confidence::High ? "high" : confidence == Confidence::Medium ? "medium" : "low";
}

struct BlamedSample {
    std::string id; ///< empty if unknown
    std::optional<Tokens> tokens;
    std::optional<Tokens> batchTokens;
    std::optional<double> timesTypical;
    bool inferred = false; ///< `tokens` is worked out, not logged
};

struct LeakForecast {
    Bytes perStep;
    std::optional<StepNumber> fatalStep; ///< unknown without the GPU's size
};

using Reason = Statement<ReasonKind>;
using Doubt = Statement<DoubtKind>;
using Caution = Statement<CautionKind>;

/// With such a doubt, another cause is about as likely.
bool isGrave(const Doubt& doubt);

struct Evidence {
    EvidenceKind kind{};
    Basis basis = Basis::Recorded;
    Values values = {};
};

struct Advice {
    AdviceKind kind{};
    Values values = {};
    std::string_view setting = {}; ///< the framework's own name for it
    std::vector<Change> changes = {};
    Outcome outcome = {};
    bool losesData = false;
    Cost cost = Cost::Free;
    std::optional<double> slowdown = {}; ///< estimated, as a share of a step's time
    double reach = 1;                    ///< the share of the run's steps that it slows, or of its samples that it cuts
    /// How to make each of the other changes. The outcome is that of all together.
    std::vector<Advice> together = {};
};

/// A cause, with what speaks for it and against it.
struct Explanation {
    Cause cause = cause::none;
    Reason reason;
    std::vector<Evidence> evidence; ///< weightiest first
    std::vector<Doubt> doubts;
    std::vector<Advice> advice; ///< best first

    /// That allocates the bytes to blame.
    std::optional<Frame> site;
    std::optional<BlamedSample> sample;
    std::optional<LeakForecast> leak;
    std::optional<Factoring> factoring;

    void add(EvidenceKind kind, Values values = {}, Basis basis = Basis::Recorded) {
        evidence.push_back({kind, basis, std::move(values)});
    }
    void add(DoubtKind kind, Values values = {}) { doubts.push_back({kind, std::move(values)}); }
};

struct RunnerUp {
    Cause cause;
    Reason reason;
    Outcome outcome;        ///< of fixing it alone
    bool neededToo = false; ///< only a fix of both causes is enough
};

struct Verdict : Explanation {
    Confidence confidence = Confidence::Low;
    std::optional<RunnerUp> runnerUp;
    std::optional<Tokens> longestThatFits;
    std::vector<Caution> cautions;
};

} // namespace hw
