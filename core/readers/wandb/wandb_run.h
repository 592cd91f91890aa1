#pragma once

#include "core/readers/format.h"

namespace hw {

/// The `run-ID.wandb` that Weights & Biases writes as a job runs: its history, system metrics and console output.
bool isWandbRun(std::string_view head);
Contents readWandbRun(ByteStream& stream, const LogOptions& options);

} // namespace hw
