#pragma once

#include "core/analysis/table/step_table.h"

namespace hw::test {

/// One step of a table, for people to read: its passes, each with its batch, its layers and its bytes by use and part.
std::string textOf(const StepTable& table, const StepFacts& facts);

} // namespace hw::test
