#pragma once

#include "core/readers/log/step_tracker.h"

namespace hw {

/// Rows of numbers under a heading, as YOLO prints them. The first column is the step, or the epoch.
class HeadedTable {
public:
    void takeHeading(std::string_view line);
    /// Quick, since rows have no word by which the filter could find them.
    [[nodiscard]] bool mayBeRow(std::string_view line) const;
    /// Returns whether the line was a row.
    bool takeRow(const LogLine& line, StepTracker& steps) const;

private:
    std::vector<std::string> m_columns;
};

} // namespace hw
