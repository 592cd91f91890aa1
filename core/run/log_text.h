#pragma once

#include "core/run/run.h"

#include <deque>

namespace hw {

/// A text log as it is shown: without colour codes, and with the step of each line.
struct LogText {
    struct Line {
        std::string text;
        std::optional<StepNumber> step;
        bool namesStep = false;
        bool reportsFailure = false;
    };
    std::deque<Line> lines;
    std::size_t dropped = 0;     ///< from the start of a long log
    bool leftBehind = false;     ///< the input is a digest's extract of a log, which has no lines
    std::int64_t wholeBytes = 0; ///< of a plain file: up to its last line's end
    bool endsInPart = false;     ///< its last line is not whole yet
};

/// Reads one of a run's inputs again, or only what follows the `wholeBytes` of an earlier reading. Throws FileError or
/// Cancelled.
LogText readLogText(const Run& run, std::size_t input, Progress& progress, std::int64_t from = 0);

} // namespace hw
