#pragma once

#include "core/analysis/plan/engine_plan.h"
#include "core/analysis/plan/sweep_plan.h"

namespace hw {

/// The output of `plan --json`, as docs/commands.md describes it.
std::string planJson(const SweepPlan& plan);
std::string planJson(const EnginePlan& plan);

} // namespace hw
