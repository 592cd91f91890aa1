#pragma once

#include "core/analysis/diagnosis/analysis.h"

namespace hw {

/// The only place that says how sure a verdict is. `next` is the outcome of another cause that holds too, or null.
Confidence confidenceOf(const Outcome& best, const Outcome* next, std::span<const Doubt> doubts);

/// Tests each cause's hypothesis, and chooses among those that hold.
Verdict judge(const Analysis& analysis, const Failure& failure);

/// Adds the changes that would save a run that did not fail the most for the least.
void addSavings(const Analysis& analysis, Verdict& verdict);

/// Adds the waste on the verdict's device, with the fixes that no other advice gives.
void addWaste(const Analysis& analysis, Verdict& verdict);

/// For a run without a failure.
std::pair<Verdict, std::optional<Risk>> healthOf(const Analysis& analysis);

/// Near misses, and retries.
void addCautions(const Analysis& analysis, Verdict& verdict);

/// What about the inputs weakens any verdict.
void addDoubtsOfInputs(const Analysis& analysis, Explanation& explanation);

} // namespace hw
