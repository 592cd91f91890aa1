#pragma once

#include "core/analysis/plan/batch_limits.h"

namespace hw {

/// The file that highwater_recorder.split reads. docs/formats.md has its format.
std::string limitsJson(const BatchLimits& limits);

} // namespace hw
