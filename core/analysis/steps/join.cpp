#include "core/analysis/steps/join.h"

#include "core/allocator/rules.h"
#include "core/analysis/steps/log_clock.h"
#include "core/analysis/trace/statistics.h"

#include <cmath>
#include <set>

namespace hw {
namespace {

using Match = Numbering::Match;

/// Tries each offset that some evidence suggests, and takes the one that most evidence agrees with.
class Joiner {
public:
    Joiner(const TracedSteps& trace, const StepContext& context)
        : m_trace(trace),
          m_steps(trace.steps),
          m_context(context),
          m_log(context.log),
          m_logged(context.logged),
          m_clock(trace.steps, trace.end, context.log) {
        m_annotated =
            std::ranges::all_of(m_steps, [](const StepSummary& step) { return step.annotated.has_value(); }) &&
            std::ranges::adjacent_find(m_steps, std::greater_equal(), &StepSummary::annotated) == m_steps.end();
        for (std::size_t i = 0; i < m_steps.size(); ++i) {
            m_own.push_back(m_annotated ? *m_steps[i].annotated : static_cast<StepNumber>(i + 1));
            m_sizes.push_back(sizeOf(i));
        }
    }

    StepNumbers run() {
        using enum Numbering::Source;
        StepNumbers result{m_own, {m_annotated ? Annotations : m_trace.startsLate ? CountedWithinTrace : Counted}};
        if (const std::optional<StepNumber> offset = m_context.options.offset) {
            for (StepNumber& number : result.numbers) number += *offset;
            result.numbering.offset = offset;
            return result;
        }
        if (std::optional<StepNumbers> byEpoch = numbersOfLastEpoch()) return *byEpoch;
        std::vector<Score> scores;
        for (const StepNumber offset : candidates())
            if (m_own.front() + offset >= 0) scores.push_back(score(offset));
        std::ranges::stable_sort(scores, std::greater(), &Score::points);
        if (scores.empty() || scores.front().reasons.empty()) return result;

        const Score& best = scores.front();
        for (StepNumber& number : result.numbers) number += best.offset;
        result.numbering = {Matched, best.reasons, std::nullopt,
                            scores.size() > 1 && scores[1].points > best.points - 0.45};
        return result;
    }

private:
    struct Score {
        StepNumber offset = 0;
        double points = 0;
        std::vector<Match> reasons;

        void add(double weight, double agreement, Match reason) {
            points += weight * agreement;
            if (agreement >= 0.5) reasons.push_back(reason);
        }
    };
    struct Anchor {
        StepNumber own;
        const LoggedFailure* logged;
        StepNumber earliest; ///< and latest: the own numbers that the log may have implied for it
        StepNumber latest;
    };

    /// Where the annotations and the log both start over, the log has kept the last round. Steps before it count back.
    [[nodiscard]] std::optional<StepNumbers> numbersOfLastEpoch() const {
        if (m_annotated || !m_log.endOfLastAttempt || m_logged.find(m_steps.back().annotated) == nullptr ||
            !std::ranges::all_of(m_steps, [](const StepSummary& step) { return step.annotated.has_value(); }))
            return std::nullopt;
        StepNumbers result{m_own, {Numbering::Source::LastEpoch}};
        result.numbers.back() = *m_steps.back().annotated;
        bool inLastRound = true;
        for (std::size_t i = m_steps.size() - 1; i-- > 0;) {
            inLastRound = inLastRound && m_steps[i].annotated < m_steps[i + 1].annotated;
            result.numbers[i] = inLastRound ? *m_steps[i].annotated : result.numbers[i + 1] - 1;
        }
        return result;
    }

    [[nodiscard]] Anchor anchorOf(std::size_t index, const TracedSteps::Failure& traced,
                                  const LoggedFailure& logged) const {
        Anchor anchor{m_own[index], &logged, m_own[index], m_own[index]};
        if (!logged.stepImplied) return anchor;
        if (isInterlude(traced.phase)) ++anchor.latest; // the step's line may be out already
        while (index > 0 && m_steps[index - 1].failedAt) anchor.earliest = m_own[--index];
        return anchor;
    }

    /// How much the step asked for at once. Notes its failures on the way.
    double sizeOf(std::size_t index) {
        const StepSummary& step = m_steps[index];
        Bytes peak = step.peaks.requested;
        for (auto failure =
                 std::ranges::lower_bound(m_trace.failures, step.events.first, {}, &TracedSteps::Failure::event);
             !step.complete && failure != m_trace.failures.end() && failure->event < step.events.limit; ++failure) {
            peak = std::max(peak, failure->allocated + failure->requested);
            constexpr std::size_t mostAnchors = 64;
            constexpr std::size_t mostSearches = 1024;
            if (m_anchors.size() == mostAnchors || ++m_searches > mostSearches) continue;
            for (const LoggedFailure& logged : m_log.failures)
                if (m_anchors.size() < mostAnchors && logged.step &&
                    reportsEvent(logged, m_trace.device, failure->requested, failure->deviceFree))
                    m_anchors.push_back(anchorOf(index, *failure, logged));
        }
        return step.events.first == startOfRecording ? 0 : peak.real();
    }

    /// A log with a line every k steps has its first after k of them.
    [[nodiscard]] StepNumber startOffset() const {
        const StepNumber first = m_log.steps.begin()->first;
        // A lone line may come after all the steps that the trace has before it.
        const StepNumber loneInterval = !m_trace.startsLate && first > 0 && first <= std::ssize(m_steps) ? first : 1;
        const StepNumber interval =
            m_log.steps.size() > 1 ? std::next(m_log.steps.begin())->first - first : loneInterval;
        return (first >= interval ? first - interval + 1 : first) - m_own.front();
    }
    [[nodiscard]] StepNumber endOffset() const {
        const auto& [number, last] = *m_log.steps.rbegin();
        return number + (last.finished && !m_steps.back().complete ? 1 : 0) - m_own.back();
    }

    /// The failure that ends the trace, if the log only knows between which of its lines that lies.
    [[nodiscard]] const Anchor* anchorInInterval() const {
        return !m_anchors.empty() && m_anchors.back().own == m_own.back() && m_anchors.back().logged->latestStep
                   ? &m_anchors.back()
                   : nullptr;
    }

    [[nodiscard]] std::set<StepNumber> candidates() const {
        constexpr std::size_t mostOffsets = 256;
        std::set<StepNumber> offsets;
        for (const Anchor& anchor : m_anchors)
            for (const StepNumber own : {anchor.own, anchor.earliest, anchor.latest})
                offsets.insert(*anchor.logged->step - own);
        // A log with a line every so many steps leaves any of them open.
        if (const Anchor* anchor = anchorInInterval())
            for (StepNumber step = *anchor->logged->step;
                 step <= anchor->logged->latestStep && offsets.size() < mostOffsets; ++step)
                offsets.insert(step - anchor->own);
        if (m_context.lastStepByName) offsets.insert(*m_context.lastStepByName - m_own.back());
        if (m_log.steps.empty()) return offsets;
        offsets.insert({0, startOffset(), m_log.steps.begin()->first - m_own.front(), endOffset(), endOffset() + 1});
        for (const auto& [index, number] : m_clock.possibleMatches()) offsets.insert(number - m_own[index]);

        // The log may or may not reach the step that failed.
        const StepNumber lastWhole = m_own.back() - (m_steps.back().complete ? 0 : 1);
        std::pair<double, StepNumber> best{0, 0};
        for (const auto& [number, step] : m_logged.steps) {
            if (offsets.size() < mostOffsets && isSkipped(number + 1)) offsets.insert(number + 1 - m_own.back());
            if (!step.longest) continue;
            best = std::max(best, {lengthAgreement(number - lastWhole), number - lastWhole});
            if (jumpAgrees(number - m_own.back())) offsets.insert(number - m_own.back());
        }
        offsets.insert(best.second);
        return offsets;
    }

    /// Steps with longer samples are larger. Changes from step to step are compared, so a trend proves nothing.
    /// A failed step is left out, as its jump would outweigh all the others.
    [[nodiscard]] double lengthAgreement(StepNumber offset) const {
        constexpr std::size_t compared = 32;
        std::vector<double> sizes;
        std::vector<double> lengths;
        std::optional<std::pair<double, double>> previous;
        sizes.reserve(compared);
        lengths.reserve(compared);
        StepCursor cursor(m_logged.steps);
        for (std::size_t i = m_steps.size() - std::min(m_steps.size(), compared); i < m_steps.size(); ++i) {
            const LoggedStep* logged = cursor.find(m_own[i] + offset);
            const std::optional<Tokens> longest = logged != nullptr ? logged->longest : std::nullopt;
            if (!longest || !m_steps[i].complete || m_sizes[i] <= 0) continue;
            if (previous) {
                sizes.push_back(std::log(m_sizes[i] / previous->first));
                lengths.push_back(std::log(longest->real() / previous->second));
            }
            previous = {m_sizes[i], longest->real()};
        }
        if (sizes.size() < 4) return 0;
        // Among many offsets, a few steps often correlate by chance, so the fewer there are, the closer it must be.
        const auto count = static_cast<double>(sizes.size());
        const double chance = std::max(0.6, 1 - count / 60);
        return std::min(1.0, count / 7) *
               std::clamp((lineThrough(sizes, lengths).correlation.value_or(0) - chance) / (1 - chance), 0.0, 1.0);
    }

    /// The log prints the very peaks that the trace has. Only those that differ from the one before tell anything.
    [[nodiscard]] double peakAgreement(StepNumber offset) const {
        constexpr std::size_t compared = 32;
        const auto alike = [](Bytes a, Bytes b) { return std::abs(a.real() - b.real()) <= a.real() / 250; };
        int telling = 0;
        int agreeing = 0;
        for (std::size_t i = m_steps.size() - std::min(m_steps.size() - 1, compared); i < m_steps.size(); ++i) {
            const Bytes peak = m_steps[i].peaks.allocated;
            if (!m_steps[i].complete || alike(peak, m_steps[i - 1].peaks.allocated)) continue;
            const LoggedStep* logged = m_logged.find(m_own[i] + offset);
            if (logged == nullptr || !logged->peakAllocated || logged->peaksSinceStart) continue;
            ++telling;
            if (alike(peak, *logged->peakAllocated)) ++agreeing;
        }
        return agreeing < 3 ? 0 : agreeing / static_cast<double>(telling);
    }

    /// The trace ends in a failure of which the log has no word, and the log goes on past this step without its line.
    [[nodiscard]] bool isSkipped(StepNumber number) const {
        const auto finished = [this](StepNumber each) {
            const LoggedStep* step = m_logged.find(each);
            return step != nullptr && step->finished;
        };
        return m_steps.back().failedAt && m_log.whereItEnds && !finished(number) && finished(number + 1) &&
               finished(number - 1) && finished(number - 2);
    }

    /// The last step is far larger than the one before, and the log has a far longer sample there.
    [[nodiscard]] bool jumpAgrees(StepNumber offset) const {
        if (m_steps.size() < 2 || m_sizes.end()[-2] <= 0 || m_sizes.back() < 2 * m_sizes.end()[-2]) return false;
        const std::optional<Tokens> last = m_logged.longestOf(m_own.back() + offset);
        const std::optional<Tokens> previous = m_logged.longestOf(m_own.end()[-2] + offset);
        return last && previous && *last / *previous >= 3;
    }

    [[nodiscard]] Score score(StepNumber offset) const {
        Score score{.offset = offset, .points = 0, .reasons = {}};
        const bool failureAgrees = std::ranges::any_of(m_anchors, [&](const Anchor& anchor) {
            return anchor.logged->step <= anchor.latest + offset &&
                   anchor.earliest + offset <= anchor.logged->latestStep.value_or(*anchor.logged->step);
        });
        score.add(2.5, failureAgrees ? 1 : 0, Match::Failure);
        score.add(1.5, m_own.back() + offset == m_context.lastStepByName ? 1 : 0, Match::FileName);
        if (m_log.steps.empty()) return score;
        score.add(3, m_clock.agreement(m_own, offset), Match::Clock);
        score.add(6, std::max(lengthAgreement(offset), jumpAgrees(offset) ? 0.5 : 0), Match::Lengths);
        score.add(6, peakAgreement(offset), Match::Peaks);
        score.add(3, isSkipped(m_own.back() + offset) ? 1 : 0, Match::SkippedStep);
        score.add(2, m_annotated && offset == 0 ? 1 : 0, Match::Annotations);
        const bool fromItsStart = m_steps.front().events.first != startOfRecording;
        // A run that resumes at a round number may print its very first step.
        const double startAgrees = offset == startOffset()                                ? 1
                                   : m_own.front() + offset == m_log.steps.begin()->first ? 0.75
                                                                                          : 0;
        score.add(m_trace.startsLate ? 0.5 : 2, fromItsStart ? startAgrees : 0, Match::FirstStep);
        if (anchorInInterval() != nullptr) return score; // the log's last line says no more than the failure does
        // A table's last row may be from before the failing step's work, or from after the step before it.
        const bool endsOneEarlier = m_log.lastTabledStep == m_log.steps.rbegin()->first && !m_steps.back().complete &&
                                    m_own.back() + offset == *m_log.lastTabledStep + 1;
        score.add(m_trace.hasItsEnd ? 1 : 0.1, offset == endOffset() || endsOneEarlier ? 1 : 0, Match::LastStep);
        return score;
    }

    const TracedSteps& m_trace;
    std::span<const StepSummary> m_steps;
    const StepContext& m_context;
    const TrainingLog& m_log;
    const LoggedSteps& m_logged;
    LogClock m_clock;
    bool m_annotated = false;
    std::vector<StepNumber> m_own;
    std::vector<double> m_sizes;
    std::vector<Anchor> m_anchors;
    std::size_t m_searches = 0; ///< for them, each through all of the log's failures
};

} // namespace

StepNumbers numberSteps(const TracedSteps& trace, const StepContext& context) { return Joiner(trace, context).run(); }

Bytes printingError(Bytes printed) {
    const Bytes unit = printed >= gibibyte ? gibibyte : printed >= mebibyte ? mebibyte : kibibyte;
    return unit / 200 + Bytes(1);
}

bool reportsEvent(const LoggedFailure& logged, int device, Bytes requested, std::optional<Bytes> deviceFree) {
    const auto agrees = [](std::optional<Bytes> printed, Bytes exact) {
        return !printed || (*printed - exact <= printingError(*printed) && exact - *printed <= printingError(*printed));
    };
    return logged.kind == FailureKind::DeviceOom && logged.device.value_or(device) == device &&
           agrees(logged.figures.requested, allocator::segmentSizeFor(requested)) &&
           (!deviceFree || agrees(logged.figures.free, *deviceFree));
}

} // namespace hw
