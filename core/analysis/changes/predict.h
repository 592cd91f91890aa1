#pragma once

#include "core/analysis/changes/play_out.h"
#include "core/analysis/changes/prediction.h"
#include "core/analysis/changes/program.h"

namespace hw {

/// How far a real run may be from the programs that stand for it.
struct Uncertainty {
    /// The share of the demand by which they may be too small. Nothing if that is unknown, so that nothing is promised.
    std::optional<double> margin = 0;
    /// Its blocks will lie otherwise than the simulated ones.
    bool otherLayout = false;
};

/// The one place that says whether something fits. The programs are stretches of one run, with their changes made.
Prediction predict(std::span<const Program> programs, Uncertainty uncertainty, const Machine& machine,
                   const Progress& progress);
/// The same for a run as it was recorded, which may be too long to hold as a program.
Prediction predict(const History& history, const PlayedOut& run, const Machine& machine, const Progress& progress);

/// Only whether `predict` would say that they fit, which is quicker. The machine must have a limit.
bool isSure(std::span<const Program> programs, Uncertainty uncertainty, const Machine& machine,
            const Progress& progress);

} // namespace hw
