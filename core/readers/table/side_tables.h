#pragma once

#include "core/io/byte_stream.h"
#include "core/model/options.h"
#include "core/model/sweep.h"
#include "core/model/training_log.h"

/// Tables that a command takes besides, or instead of, a run. They have no steps. Each reader throws BadInput.
namespace hw {

/// A table of a setting and a peak. Nothing if the file is no table, or is one of steps.
std::optional<std::vector<SweepPoint>> readSweepTable(ByteStream& stream);

struct Dataset {
    std::vector<Sample> samples; ///< one without an id is named by its place
    std::size_t skipped = 0;
};

/// CSV, TSV, JSON Lines, or one length a line.
Dataset readDatasetLengths(ByteStream& stream, const LogOptions& options);

} // namespace hw
