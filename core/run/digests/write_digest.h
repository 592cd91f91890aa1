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

/// Gives what stands for a sample's id.
using StandIns = std::function<std::string(const std::string&)>;

/// The digest of a run that was opened from the paths, with extracts of its logs. With `standIns`, it has no ids, and
/// none of the user's folders or names of inputs. It adds what it had to leave out to `warnings`.
std::string digestOfRun(const Run& run, const std::vector<std::string>& paths, const StandIns& standIns,
                        std::vector<Warning>& warnings, Progress& progress);

} // namespace hw
