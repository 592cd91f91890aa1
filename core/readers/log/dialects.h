#pragma once

#include "core/io/pattern.h"
#include "core/model/training_log.h"

#include <span>

namespace hw {

/// What a line says. The groups of the rule's pattern hold the details.
enum class LineKind : std::uint8_t {
    StepStarts,  ///< (step): printed before the step's work
    StepGoesOn,  ///< (step): metrics from within a step
    StepEnds,    ///< (step): printed after its work
    StepMetrics, ///< metrics of the step under way
    PhaseOpens,  ///< (name)
    PhaseCloses, ///< (name)
    Setting,     ///< (name)(value)
    Ignored,     ///< looks like a step line of another rule, and is none
};

struct LineRule {
    LineKind kind;
    Pattern pattern;
    /// A line that matches proves that the log is of this dialect. Other rules apply only once that is known.
    bool identifies = false;
};

/// The phase that a function in a traceback implies, for a failure that no open phase explains.
struct PhaseHint {
    std::string_view function;
    std::string_view phase;
};

struct Dialect {
    std::string_view framework; ///< empty for the rules that apply to any log
    std::string_view stepNoun;
    std::vector<LineRule> rules; ///< the first that matches a line decides
    std::vector<PhaseHint> phaseHints;
};

/// Frameworks first, then the general rules.
std::span<const Dialect> dialects();

Meaning meaningOf(std::string_view metricName);

} // namespace hw
