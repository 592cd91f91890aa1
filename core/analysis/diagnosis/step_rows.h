#pragma once

#include "core/analysis/diagnosis/analysis.h"

namespace hw {

/// One step as a table or a chart shows it: from the device's trace where that has it, else from the log.
struct StepRow {
    StepNumber number = 0;
    const StepSummary* traced = nullptr;
    const LoggedStep* logged = nullptr;
    const Failure* failure = nullptr;
    std::optional<Bytes> peakAllocated;
    std::optional<Bytes> peakReserved;
    std::optional<Tokens> longest;

    bool outlier = false;  ///< its batch is far larger than those before it
    bool nearMiss = false; ///< it finished, within a tenth of the available memory

    [[nodiscard]] bool peaksSinceStart() const {
        return traced == nullptr && logged != nullptr && logged->peaksSinceStart;
    }
    [[nodiscard]] bool isMarked() const { return failure != nullptr || outlier || nearMiss; }
};

/// In order of number. The rows point into the analysis. `device` may be null.
/// Of the log's steps, it has the last `most`.
std::vector<StepRow> stepRows(const Analysis& analysis, const DeviceDigest* device, std::size_t most = SIZE_MAX);

/// The index of the row to show first: of the traced ones if any, the verdict's step, else the highest. There must be
/// rows.
std::size_t focusOf(std::span<const StepRow> rows, const Analysis& analysis);

} // namespace hw
