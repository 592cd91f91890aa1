#pragma once

#include "core/output/wording/study.h"

namespace hw {

/// The output of `compare` for more than two runs.
std::string studyText(const Study& study);

} // namespace hw
