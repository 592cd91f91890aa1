#pragma once

#include "core/run/run.h"

namespace hw {

/// The output of `analyze`, for a terminal.
std::string textReport(const Run& run);

/// "Outlier sample · high confidence"
std::string causeLine(const Verdict& verdict);

} // namespace hw
