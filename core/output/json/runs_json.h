#pragma once

#include "core/output/json/json_values.h"
#include "core/output/wording/study.h"

namespace hw {

Json runsJson(std::span<const Run* const> runs);

} // namespace hw
