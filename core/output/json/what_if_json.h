#pragma once

#include "core/analysis/plan/what_if.h"
#include "core/run/run.h"

namespace hw {

/// The output of `whatif --json`, as docs/commands.md describes it.
std::string whatIfJson(const Run& run, const WhatIfAnswer& answer);

} // namespace hw
