#pragma once

#include "core/analysis/plan/engine_plan.h"
#include "core/analysis/plan/sweep_plan.h"

/// The output of `plan`, as docs/commands.md describes it.
namespace hw {

std::string planText(const SweepPlan& plan);
std::string planText(const EnginePlan& plan);

} // namespace hw
