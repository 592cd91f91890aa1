#pragma once

#include "core/model/warning.h"
#include "core/run/run.h"

namespace hw {

/// What a digest has of the logs, tables and configs. One that is sent over ssh has their names, and those of its
/// snapshots, since the other side can fetch them all.
enum class CarriedLogs : std::uint8_t { Extracts, Whole, Names };

/// Writes the digests of the snapshots and profiles among the paths, with the logs. Returns the warnings.
/// Throws FileError or Cancelled.
std::vector<Warning> writeDigest(const RunOptions& options, const std::vector<std::string>& paths,
                                 const std::string& output, CarriedLogs carried, Progress& progress);

} // namespace hw
