#pragma once

#include "core/analysis/plan/batch_limits.h"
#include "core/run/run.h"

namespace hw {

std::string limitsText(const Run& run, const BatchLimits& limits);

} // namespace hw
