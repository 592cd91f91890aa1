#pragma once

#include "core/model/stated_facts.h"

namespace hw {

/// The rows of a call's batch. Nothing unless the inputs' first dimension is surely that.
std::optional<std::int64_t> rowsOf(const StatedCall& call);

} // namespace hw
