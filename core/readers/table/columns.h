#pragma once

#include "core/model/options.h"
#include "core/model/training_log.h"

namespace hw {

/// What a column is to a row.
enum class ColumnRole : std::uint8_t {
    Metric,
    Step,
    SampleId,
    Length,
    Rank,
    Stamp,
    Preview,
    Elapsed, ///< seconds since the run began
    Device,
    DeviceUsed,
    DeviceTotal,
    // Weights & Biases has these for each GPU.
    GpuBytes,
    GpuPercent,
};

struct ColumnInfo {
    std::string name; ///< without the run that Weights & Biases puts in front
    std::string run;
    ColumnRole role = ColumnRole::Metric;
    /// Among the columns of a row that have one role, the lowest wins.
    std::size_t preference = 0;
    Meaning meaning = Meaning::Other;
    int gpu = 0; ///< that a column of one GPU is about
    bool ignored = false;
};

ColumnInfo describeColumn(std::string_view header, const LogOptions& options);

} // namespace hw
