#pragma once

#include "core/run/run.h"

namespace hw {

enum class Detail : std::uint8_t { Brief, Full };

/// The output of `analyze`, for a terminal.
std::string textReport(const Run& run, Detail detail = Detail::Full);

/// The framework, figures and settings that the logs state, as names and values.
std::vector<std::pair<std::string, std::string>> listFacts(const RunFacts& facts);

} // namespace hw
