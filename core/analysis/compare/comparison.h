#pragma once

#include "core/analysis/diagnosis/analysis.h"

#include <variant>

namespace hw {

/// One figure of run A, the base, and of run B, the head.
template <class T> struct Both {
    T base{};
    T head{};
};

template <class T> using Difference = Both<std::optional<T>>;

template <class T> std::optional<T> deltaOf(const Difference<T>& change) {
    return change.base && change.head ? std::optional(*change.head - *change.base) : std::nullopt;
}
std::optional<double> ratioOf(const Difference<double>& change);

enum class FigureSource : std::uint8_t { None, Trace, Log, LogClock };

/// Why a peak is unknown, or may have been higher than shown.
enum class PeakDoubt : std::uint8_t { None, NoPeakStated, NoHistory, NoTotals, OutOfMemory, Failed, CutOff };

/// What makes two runs less comparable than their figures look. The value "head" says that it is about B.
enum class CaveatKind : std::uint8_t {
    PeakUnknown,
    PeakIsLowerBound,
    PeakIsDemand,
    PartOfRun,
    LogHasHigherPeak,
    InputsConflict,
    PeaksFromDifferentSources,
    TimesFromDifferentSources,
    OtherSamples,
    NumbersGuessed,
    PeaksNeverReset,
    NoCommonSteps,
    FewCommonSteps,
    NoSites,
    SitesNamedDifferently,
    SitesNotAtPeak,
    PeaksInOtherPhases,
    OtherRanks,
    SettingsInOneLog,
    ConfigWithoutCounterpart,
};

using Caveat = Statement<CaveatKind>;

/// Where one run's figures come from.
struct ComparedRun {
    std::optional<std::size_t> deviceIndex; ///< its fullest, among its analysis's devices
    FigureSource peakFrom = FigureSource::None;
    std::optional<StepNumber> peakStep;
    PeakDoubt peakDoubt = PeakDoubt::None;
    FigureSource stepTimeFrom = FigureSource::None;
    FigureSource retriesFrom = FigureSource::None;
};

struct StepChange {
    Both<StepNumber> number;
    bool complete = false; ///< in both
    Difference<Bytes> peakAllocated;
    Difference<Bytes> peakReserved;
    Difference<Tokens> longest;
    Difference<double> seconds;
};

/// What one site holds at each run's peak.
struct SiteChange {
    Difference<Frame> site; ///< missing in a run in which it never allocates
    Both<Bytes> bytes;
    Category category = Category::Unknown;

    [[nodiscard]] const Frame& frame() const { return site.head ? *site.head : *site.base; }
    [[nodiscard]] Bytes delta() const { return bytes.head - bytes.base; }
};

struct CategoryChange {
    Category category = Category::Unknown;
    Both<Bytes> bytes;

    [[nodiscard]] Bytes delta() const { return bytes.head - bytes.base; }
};

/// What one forward pass of each run saves for the backward pass.
struct SavedChanges {
    std::map<ModelPart, Both<Bytes>> parts;
    std::vector<Both<Bytes>> layers; ///< 0 for a layer that a model lacks
};

struct PhaseChange {
    std::string name;
    FigureSource from = FigureSource::None;
    Difference<double> seconds; ///< in the median step
    Difference<Bytes> peakAllocated;
};

struct SettingChange {
    std::string name;
    std::string source;            ///< "allocator", "log", or a config's file name
    Difference<std::string> value; ///< missing in a run that does not state it
};

struct FigureChange {
    std::string name;
    Difference<double> value;
};

/// Everything that the text, the JSON and the window show about two runs. It points into neither analysis.
struct Comparison {
    std::vector<Caveat> caveats;

    Both<ComparedRun> runs;
    Difference<Bytes> peakAllocated;
    Difference<Bytes> peakReserved;
    Difference<double> stepSeconds; ///< medians
    Difference<std::int64_t> retries;
    StepNumber offset = 0;
    std::vector<StepChange> steps;          ///< those that both runs have
    std::vector<SiteChange> sites;          ///< the largest increase first
    std::vector<CategoryChange> categories; ///< likewise
    std::optional<SavedChanges> saved;
    /// Of those that `whatif` knows: the ones that B makes to A, and the ones of A that it lacks.
    Changes made;
    Changes undone;
    std::vector<PhaseChange> phases;
    std::vector<SettingChange> settings; ///< those that differ, any that shape memory first
    std::vector<FigureChange> figures;   ///< that both logs state, and differently
};

/// Step n of the base is set beside step n + `offset` of the head.
Comparison compare(const Analysis& base, const Analysis& head, StepNumber offset = 0);

/// How far B's peak may be over A's: a share of A's, or a size.
using Allowance = std::variant<double, Bytes>;

struct Gate {
    enum class Outcome : std::uint8_t { Passed, Failed, Undecided };
    Outcome outcome = Outcome::Undecided;
    std::optional<Bytes> allowed;
};

/// It passes only if B's peak of allocated bytes is known in full, and within the allowance.
Gate applyGate(const Comparison& comparison, const Allowance& allowance);

} // namespace hw
