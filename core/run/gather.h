#pragma once

#include "core/run/bundles/bundle_file.h"
#include "core/run/digests/record.h"
#include "core/run/following/known_files.h"
#include "core/run/inputs.h"
#include "core/run/run.h"
#include "core/run/separation/witness.h"

namespace hw {

/// A run after the first stage: all its inputs are read, and it lacks only its analysis.
struct Gathered {
    std::shared_ptr<Run> run = std::make_shared<Run>();
    std::vector<DigestRecord> records; ///< by RecordingId
    std::size_t firstLog = 0;          ///< among the run's inputs, of which the logs and configs are the last
    TrainingLog log;
    LoggedSteps logged;
    InputFaults doubts;
    std::vector<separation::Witness> witnesses;
    std::vector<std::pair<Source, BundleFile>> bundles;
};

/// Reads the sources as one run, whether they are or not. `place` names them in an error, and `warnings` come first.
/// `known` is null unless the run is followed.
Gathered gatherAllBut(const std::set<std::string>& leftOut, const Inputs& inputs, const std::string& place,
                      std::vector<Warning> warnings, const RunOptions& options, KnownFiles* known, Progress& progress);

/// Inputs of other runs are left out, with a warning. All throw FileError or Cancelled.
Gathered gather(const std::vector<std::string>& paths, const RunOptions& options, Progress& progress);
Gathered gather(const Inputs& inputs, const std::vector<std::string>& paths, const RunOptions& options,
                KnownFiles* known, Progress& progress);
Gathered gather(const std::string& name, const std::vector<Source>& sources, const RunOptions& options,
                Progress& progress);

/// The second stage.
std::shared_ptr<Run> analyzed(Gathered gathered);

} // namespace hw
