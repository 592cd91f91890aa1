#pragma once

#include "core/text/pattern.h"

#include <cstdint>

namespace hw {

/// What a line says. The groups of the rule's pattern hold the details.
enum class LineKind : std::uint8_t {
    // Of these, the first rule that matches a line decides.
    StepStarts,      ///< (step): printed before the step's work
    EpochStepStarts, ///< (step): the same, counted anew in each epoch
    StepGoesOn,      ///< (step): metrics from within a step
    StepEnds,        ///< (step): printed after its work
    EpochStepEnds,   ///< (epoch)(step)(steps of an epoch): the same
    BatchEnds,       ///< (batch): the same, in a log that has no steps by that name
    StepEndsAtBar,   ///< metrics of the step that the progress bar has reached
    StepMetrics,     ///< metrics of the step under way
    StepResults,     ///< the step under way is over
    NoStep,          ///< looks like a step line of a later rule, and is none

    // Of these too.
    Bar,         ///< (done)(total): a progress bar of steps
    EpochBar,    ///< (epoch, from 0)(done)(total)
    AnyEpochBar, ///< (epoch, from 0 or 1)(done)(total)
    OtherBar,    ///< (total): of loading, scanning or some other work

    // Every rule that matches applies.
    PhaseOpens,    ///< (name): until it closes
    PhaseCloses,   ///< (name)
    PhaseBegins,   ///< (name): until the next phase or step
    PhaseAbove,    ///< the line above says "Before NAME", or that a phase is over
    Launch,        ///< printed once, as the job starts
    Finish,        ///< printed as it ends well
    Plan,          ///< (step): at which it will
    StepsCounted,  ///< the steps that follow are the optimizer's, from 1
    StepsNumbered, ///< those that follow have the script's numbers after all
    MemoryMetrics, ///< of the step that was logged just before, unless another rule knows the line
    FreeMemory,    ///< (size): of the GPU
    PhaseTime,     ///< (name)(seconds), or milliseconds in a group named ms: the metric timer_NAME
    Readings,      ///< named groups: numbers or sizes, of the step under way if there is one
    Figures,       ///< named groups: numbers or sizes, of the whole run
    SettingValue,  ///< (name)(value), or named groups
    SettingsTree,  ///< nested dicts or namespaces follow the match, perhaps over many lines
    TableHeading,  ///< names the columns of the rows of numbers below it
    GpuListing,    ///< a line of nvidia-smi's table
    BufferListing, ///< a line of XLA's list of buffers
    PodListing,    ///< a line of a pod's resources
    ModelName,     ///< (name)
    Signature,     ///< says only which framework this is
};

constexpr bool tellsStep(LineKind kind) { return kind <= LineKind::NoStep; }
constexpr bool isBar(LineKind kind) { return kind >= LineKind::Bar && kind <= LineKind::OtherBar; }

struct LineRule {
    LineKind kind;
    Pattern pattern;
    /// A line that matches proves that the log is of this dialect. Other rules apply only once that is known.
    bool identifies = false;
    /// It matches only lines of three words or fewer, and has no word of its own by which others could be passed over.
    bool fewWords = false;
};

} // namespace hw
