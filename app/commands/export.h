#pragma once

#include "app/commands/command.h"
#include "core/output/export/export.h"

namespace hw {

struct ExportArguments {
    ExportRequest request;
    std::optional<std::string> steps; ///< as typed
    std::string output;
};

/// "20:23", "20:", ":23" or "23". Throws UsageError.
StepRange parseStepRange(std::string_view text);

int exportCommand(const RunArguments& run, const ExportArguments& arguments, const Environment& environment);

} // namespace hw
