#pragma once

#include "core/analysis/plan/what_if.h"
#include "core/output/wording/phrase.h"
#include "core/run/run.h"

namespace hw {

/// The output of `whatif`, as docs/commands.md describes it.
std::string whatIfText(const Run& run, const WhatIfAnswer& answer);

std::string describeDataset(const DatasetFit& dataset, const Wording& wording);

} // namespace hw
