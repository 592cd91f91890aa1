#pragma once

#include "core/run/run.h"

namespace hw {

/// The evidence, and after it the text of the verdict's site if the recorder states that.
std::vector<std::string> withSourceLine(std::vector<std::string> evidence, const Run& run);

/// A line of a model, with the modules that it calls.
std::string describeCall(const Frame& site, const StatedLines& lines);

} // namespace hw
