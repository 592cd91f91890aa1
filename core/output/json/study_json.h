#pragma once

#include "core/output/wording/study.h"

namespace hw {

/// The output of `compare --json` for more than two runs.
std::string studyJson(const Study& study);

} // namespace hw
