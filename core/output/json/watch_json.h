#pragma once

#include "core/output/wording/job_state.h"

namespace hw {

/// One line.
std::string watchJson(const JobReport& report);

} // namespace hw
