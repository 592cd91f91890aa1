#pragma once

#include "core/analysis/compare/comparison.h"

namespace hw {

/// Any number of runs, side by side. It points into none of their analyses.
struct RunTable {
    struct Row {
        std::optional<Bytes> peakAllocated;
        std::optional<Bytes> needed; ///< on a GPU without limit
        bool neededIsLowerBound = false;
        std::optional<Bytes> available;
        std::optional<double> stepSeconds;
        /// One for each of `settings`; nothing where the run does not tell.
        std::vector<std::optional<std::string>> values;
        std::vector<std::pair<StepNumber, Bytes>> peaks;

        [[nodiscard]] std::optional<Bytes> headroom() const {
            return needed && available ? std::optional(*available - *needed) : std::nullopt;
        }
    };
    struct Setting {
        std::string name;
        bool inferred = false; ///< from the sizes of tensors, or from the runs' names
    };
    std::vector<Setting> settings; ///< those that differ, any that shape memory first
    std::vector<Row> rows;
    /// The one setting that shapes memory and has another whole number in each run, and those numbers.
    std::optional<std::size_t> swept;
    std::vector<std::int64_t> sweptValues;
};

struct NamedAnalysis {
    std::string_view name;
    const Analysis* analysis = nullptr;
};

RunTable tableOfRuns(std::span<const NamedAnalysis> runs);

} // namespace hw
