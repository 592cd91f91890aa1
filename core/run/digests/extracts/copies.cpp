#include "core/run/digests/extracts/copies.h"

#include <bit>

namespace hw {
namespace {

template <class T> bool unsetOrEqual(const std::optional<T>& part, const std::optional<T>& whole) {
    return !part || part == whole;
}

std::optional<StepNumber> stepAtEnd(const TrainingLog& log) {
    if (log.endOfLastAttempt || log.steps.empty()) return log.endOfLastAttempt;
    return log.steps.rbegin()->first;
}

std::int64_t restartsOf(const Contents& contents) {
    const auto found = std::ranges::find_if(contents.warnings, [](const Warning& each) {
        return each.kind == WarningKind::StepsGoBack || each.kind == WarningKind::SamplesStartOver;
    });
    return found == contents.warnings.end() ? 0 : found->values["count"].whole;
}

class Coverage {
public:
    Coverage(const TrainingLog& whole, const TrainingLog& part, bool earlier)
        : m_whole(whole), m_part(part), m_earlier(earlier), m_end(stepAtEnd(part)) {}

    [[nodiscard]] bool ofFacts() const {
        // A setting or a figure is kept as it was last logged.
        const auto sameValue = [this](const auto& part, const auto& whole) { return m_earlier || part == whole; };
        const auto samePolls = [this](const PolledDevice& part, const PolledDevice& whole) {
            return starts(part.polls, whole.polls, true,
                          [](const PolledDevice::Poll& poll) { return std::pair(poll.time, poll.used); });
        };
        std::map<std::string, double> figures = m_part.figures;
        if (m_earlier) figures.erase("allocation_retries"); // they may turn out to be the failure itself
        return (m_earlier || m_part.framework.empty() || m_part.framework == m_whole.framework) &&
               m_part.configs == m_whole.configs && eachIn(m_part.settings, m_whole.settings, sameValue) &&
               eachIn(figures, m_whole.figures, sameValue) &&
               eachIn(m_part.polledDevices, m_whole.polledDevices, samePolls);
    }

    [[nodiscard]] bool ofSteps() const {
        return std::ranges::all_of(m_part.steps, [this](const auto& entry) {
            const auto& [number, part] = entry;
            const auto found = m_whole.steps.find(number);
            if (isMadeAgain(number)) return true;
            // A progress bar tells only its last step, and a cut line may name step 1 for step 12.
            if (found == m_whole.steps.end()) return m_earlier && number == m_end && part.samples.empty();
            const LogStep& whole = found->second;
            const bool isLast = m_earlier && number == m_end;
            return (isLast || (unsetOrEqual(part.startedAt, whole.startedAt) &&
                               unsetOrEqual(part.finishedAt, whole.finishedAt) && part.finished <= whole.finished)) &&
                   starts(part.samples, whole.samples, isLast,
                          [](const Sample& sample) { return std::tie(sample.id, sample.tokens, sample.rank); });
        });
    }

    [[nodiscard]] bool ofSeries() const {
        const auto pointsOf = [this](const Series& series) {
            std::vector<Series::Point> points = series.points;
            std::erase_if(points, [this](const Series::Point& point) { return isMadeAgain(point.step); });
            return points;
        };
        return std::ranges::all_of(m_part.series, [&](const auto& entry) {
            const auto found = m_whole.series.find(entry.first);
            const std::vector<Series::Point> part = pointsOf(entry.second);
            // By their bits, since a loss may be NaN.
            return starts(part, found == m_whole.series.end() ? std::vector<Series::Point>() : pointsOf(found->second),
                          !part.empty() && part.back().step == m_end, [](const Series::Point& point) {
                              return std::pair(point.step, std::bit_cast<std::uint64_t>(point.value));
                          });
        });
    }

    [[nodiscard]] bool ofFailures() const {
        // An error that the run went on after was none. But another node's log may have one more step.
        constexpr StepNumber clearlyMore = 2;
        const bool wentOn = m_earlier && m_end && stepAtEnd(m_whole) >= *m_end + clearlyMore;
        auto next = m_whole.failures.begin();
        for (const LoggedFailure& part : m_part.failures) {
            if (mayBeCut(part)) next = m_whole.failures.begin(); // whole, it may only repeat an earlier one
            const auto found = std::find_if(next, m_whole.failures.end(),
                                            [&](const LoggedFailure& whole) { return isReportOf(part, whole); });
            if (found != m_whole.failures.end())
                next = found + 1;
            else if (!wentOn || part.figures.allocated)
                return false;
        }
        return true;
    }

private:
    /// Where step numbers go back, the later copy has newer figures for the steps after the earlier one's end.
    [[nodiscard]] bool isMadeAgain(StepNumber step) const { return m_earlier && step > m_end; }

    [[nodiscard]] bool mayBeCut(const LoggedFailure& part) const {
        return m_earlier && &part == &m_part.failures.back();
    }

    template <class T, class Key>
    [[nodiscard]] bool starts(const std::vector<T>& part, const std::vector<T>& whole, bool endsFile, Key key) const {
        const auto left = part.end() - std::ranges::mismatch(part, whole, {}, key, key).in1;
        return left <= (m_earlier && endsFile ? 1 : 0);
    }

    template <class Map, class Same> static bool eachIn(const Map& part, const Map& whole, Same same) {
        return std::ranges::all_of(part, [&](const auto& entry) {
            const auto found = whole.find(entry.first);
            return found != whole.end() && same(entry.second, found->second);
        });
    }

    [[nodiscard]] bool isReportOf(const LoggedFailure& part, const LoggedFailure& whole) const {
        if (!unsetOrEqual(part.rank, whole.rank) || !unsetOrEqual(part.time, whole.time) ||
            !unsetOrEqual(part.step, whole.step))
            return false;
        if (!m_earlier)
            return std::tie(part.symptom, part.subject, part.figures, part.device, part.traceback) ==
                   std::tie(whole.symptom, whole.subject, whole.figures, whole.device, whole.traceback);
        // The rest of a message may tell its kind and its figures, and frames may follow it.
        const bool kindIsOpen =
            part.traceback == whole.traceback &&
            (!part.traceback.empty() || (part.symptom == Symptom::DeviceOom && !part.figures.requested));
        return (part.symptom == whole.symptom ? part.subject == whole.subject : kindIsOpen) &&
               unsetOrEqual(part.device, whole.device) &&
               unsetOrEqual(part.figures.requested, whole.figures.requested) &&
               unsetOrEqual(part.figures.capacity, whole.figures.capacity) &&
               (unsetOrEqual(part.figures.allocated, whole.figures.allocated) || mayBeCut(part)) &&
               unsetOrEqual(part.figures.free, whole.figures.free);
    }

    const TrainingLog& m_whole;
    const TrainingLog& m_part;
    bool m_earlier;
    std::optional<StepNumber> m_end;
};

} // namespace

bool covers(const Extract& whole, const Extract& part, bool sameName) {
    const bool earlier = sameName && part.fileBytes < whole.fileBytes;
    const Coverage coverage(whole.contents.log, part.contents.log, earlier);
    const bool startedOver = earlier && restartsOf(part.contents) < restartsOf(whole.contents);
    return (startedOver || (coverage.ofSteps() && coverage.ofSeries())) && coverage.ofFacts() && coverage.ofFailures();
}

} // namespace hw
