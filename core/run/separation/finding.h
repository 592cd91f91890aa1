#pragma once

#include "core/run/separation/witness.h"

#include <cmath>

/// Whether two inputs are of one run. docs/formats.md has the rules in words.
namespace hw::separation {

/// Signs for and against alternate, and the heaviest decides. So a log that shows a resumed run outweighs two
/// snapshots that each look like a run's beginning.
enum class Weight : std::uint8_t {
    Nothing,
    Hint,       ///< for: it only says which of several runs an input goes with
    Doubtful,   ///< against
    Plausible,  ///< for
    Unlike,     ///< against
    Proven,     ///< for: both show one event, or one goes on where the other ends
    Impossible, ///< against
};

struct Finding {
    Weight weight = Weight::Nothing;
    Values reason = {}; ///< of a sign against, as the warning words it

    [[nodiscard]] bool separates() const {
        return weight == Weight::Doubtful || weight == Weight::Unlike || weight == Weight::Impossible;
    }
};

inline Finding against(Weight weight, const char* reason) { return {weight, {{reason, true}}}; }
inline Finding heavier(Finding a, Finding b) { return b.weight > a.weight ? std::move(b) : std::move(a); }

/// `share` is of the larger.
inline bool within(double a, double b, double share) {
    return std::abs(a - b) <= share * std::max(std::abs(a), std::abs(b));
}

/// All that speaks for or against one run. The first is the one that would be kept.
Finding weigh(const Witness& kept, const Witness& other);

// Its parts, each in the file of its name.
Finding weighTraces(const Witness& a, const Witness& b);
Finding weighLogs(const Witness& a, const Witness& b);
Finding weighTraceAndLog(const Witness& trace, const Witness& log);

/// Whether two that begin alike may be a run and its restart: the first attempt failed, or the second got further.
inline bool mayBeRestart(const Witness& earlier, bool laterGetsFurther) { return earlier.failed || laterGetsFurther; }

/// The same figure, rounded or worked out in another place.
constexpr double sameFigure = 0.02;
/// A request's size as two messages print it.
constexpr double sameRequest = 0.005;

} // namespace hw::separation
