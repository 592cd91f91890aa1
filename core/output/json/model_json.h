#pragma once

#include "core/analysis/model/model_summary.h"
#include "core/model/stated_facts.h"
#include "core/output/json/json_values.h"

namespace hw {

Json modelJson(const ModelSummary& model, const StatedLines& lines);
Json wasteJson(const Waste& waste);

} // namespace hw
