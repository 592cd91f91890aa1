#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/run/run.h"

/// The output of `compare`, as docs/commands.md describes it.
namespace hw {

std::string compareText(const Run& base, const Run& head, const Comparison& comparison,
                        const std::optional<Gate>& gate);

} // namespace hw
