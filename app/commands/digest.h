#pragma once

#include "app/commands/command.h"

namespace hw {

/// Throws FileError.
int digestCommand(const RunArguments& run, const std::string& output, const Environment& environment);

} // namespace hw
