#pragma once

#include "core/analysis/model/model_summary.h"
#include "core/model/stated_facts.h"
#include "core/output/text/text_writer.h"

namespace hw {

void writeModel(TextWriter& out, const ModelSummary& model, const StatedLines& lines);

} // namespace hw
