#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/run/run.h"

namespace hw {

/// The output of `compare --json`, as docs/commands.md describes it.
std::string compareJson(const Run& base, const Run& head, const Comparison& comparison,
                        const std::optional<Gate>& gate);

} // namespace hw
