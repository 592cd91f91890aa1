#include "core/readers/log/failure_list.h"

#include "core/frameworks/running.h"
#include "core/model/same_figures.h"
#include "core/text/text.h"

#include <algorithm>

namespace hw {
namespace {

/// A copy that was wrapped or cut short may have lost any figure but the first.
bool isCopyOf(const LoggedFailure& cut, const LoggedFailure& whole) {
    using Figures = MemoryFigures;
    const auto isKeptOrLost = [&](std::optional<Bytes> Figures::* figure) {
        return !(cut.figures.*figure) || cut.figures.*figure == whole.figures.*figure;
    };
    return cut.figures.requested && (!cut.device || cut.device == whole.device) &&
           std::ranges::all_of(std::array{&Figures::requested, &Figures::capacity, &Figures::free, &Figures::allocated,
                                          &Figures::reservedUnallocated, &Figures::thisProcess},
                               isKeptOrLost);
}

bool isEcho(const LoggedFailure& first, const LoggedFailure& second) {
    const bool otherRank = first.rank && second.rank && first.rank != second.rank;
    // Whatever passes a failure on says in its own words that memory ran out.
    const auto isSurelyMemory = [](const LoggedFailure& each) {
        return isAboutMemory(each.kind) && each.certainty <= Certainty::Likely;
    };
    if (isSurelyMemory(first) && isSurelyMemory(second) && (isVague(first.symptom) || isVague(second.symptom)))
        return !otherRank;
    if (first.kind != second.kind) return false;
    if (first.kind == FailureKind::Other)
        return std::tie(first.symptom, first.subject, first.message) ==
               std::tie(second.symptom, second.subject, second.message);
    if (first.kind != FailureKind::DeviceOom) return !otherRank;
    if (otherRank || (first.step != second.step && !first.stepImplied && !second.stepImplied)) return false;
    // One that is raised again may lose its figures, or all but the first.
    const auto isShortFor = [](const LoggedFailure& brief, const LoggedFailure& whole) {
        return !brief.figures.allocated && !brief.figures.free &&
               (!brief.figures.requested || brief.figures.requested == whole.figures.requested);
    };
    if (isShortFor(first, second) || isShortFor(second, first) || isCopyOf(first, second) || isCopyOf(second, first))
        return true;
    // The recorder notes a caught failure in brief, and a chained traceback may then bring PyTorch's own message.
    const bool saysMore = !first.figures.thisProcess && second.figures.thisProcess && haveSameFigures(first, second);
    return first.device == second.device && (first.figures == second.figures || saysMore);
}

void complete(LoggedFailure& earlier, LoggedFailure echo) {
    const auto detailOf = [](const MemoryFigures& figures) {
        return std::tuple(figures.thisProcess.has_value(), figures.allocated.has_value(),
                          figures.reservedUnallocated.has_value(), figures.free.has_value(),
                          figures.requested.has_value());
    };
    const auto vaguenessOf = [](const LoggedFailure& each) { return std::pair(isVague(each.symptom), each.certainty); };
    if (vaguenessOf(echo) < vaguenessOf(earlier))
        std::tie(earlier.kind, earlier.symptom, earlier.subject, earlier.message) =
            std::tie(echo.kind, echo.symptom, echo.subject, echo.message);
    if (!earlier.rank) earlier.rank = echo.rank;
    if (!earlier.device) earlier.device = echo.device;
    earlier.certainty = std::min(earlier.certainty, echo.certainty);
    if (detailOf(echo.figures) > detailOf(earlier.figures)) earlier.figures = std::move(echo.figures);
    if (earlier.traceback.empty() && !echo.sourceLines.empty()) {
        earlier.traceback = std::move(echo.traceback);
        earlier.sourceLines = std::move(echo.sourceLines);
    }
}

} // namespace

std::optional<std::size_t> FailureList::add(LoggedFailure failure) {
    constexpr std::size_t mostFailures = 100'000;
    constexpr std::size_t searched = 1024;
    const StepTracker::Position now = m_steps.position();
    const auto isRepeated = [&](std::size_t limit, auto isAlike) -> std::optional<std::size_t> {
        for (std::size_t i = limit; i > 0 && limit - i < searched && isAlike(m_entries[i - 1].position); --i)
            if (isEcho(m_entries[i - 1].failure, failure)) return i - 1;
        return std::nullopt;
    };
    std::optional<std::size_t> earlier =
        isRepeated(m_entries.size(), [&](const StepTracker::Position& then) { return then.moves == now.moves; });
    // A relaunch that fails in the same way does so at another time.
    if (const auto same = m_lastOfStep.find(failure.step); !earlier && same != m_lastOfStep.end())
        earlier = isRepeated(same->second + 1, [&](const StepTracker::Position& then) {
            return then.restarts < now.restarts && then.stamp == now.stamp &&
                   then.moves == m_entries[same->second].position.moves;
        });
    // NCCL gives its reason some lines below the exception.
    if (!earlier && failure.kind == FailureKind::LibraryOom && failure.traceback.empty())
        for (std::size_t i = m_entries.size(); !earlier && i > 0 && m_entries.size() - i < searched; --i)
            if (auto& [raised, then, retried] = m_entries[i - 1];
                raised.certainty == Certainty::IfLast && raised.rank == failure.rank && then.moves == now.moves &&
                contains(raised.message, "NCCL"))
                earlier = i - 1;
    if (earlier) {
        complete(m_entries[*earlier].failure, std::move(failure));
        return earlier;
    }
    if (m_entries.size() == mostFailures) return std::nullopt;
    m_lastOfStep[failure.step] = m_entries.size();
    m_entries.push_back({std::move(failure), now});
    return m_entries.size() - 1;
}

void FailureList::noteRetry() {
    for (auto entry = m_entries.rbegin();
         entry != m_entries.rend() && !entry->retried && entry->position.moves == m_steps.position().moves; ++entry)
        entry->retried = true;
}

LoggedFailure* FailureList::ifOfThisStep(std::size_t index) {
    return m_entries[index].position.moves == m_steps.position().moves ? &m_entries[index].failure : nullptr;
}

std::vector<LoggedFailure> FailureList::finish(std::vector<Warning>& warnings) {
    std::vector<LoggedFailure> failures;
    std::set<Symptom> outlived;
    bool explained = false; // then an exception of no known kind only passes that failure on
    for (auto& [failure, position, retried] : m_entries) {
        const std::size_t moves = m_steps.position().moves - position.moves;
        const bool restarted = m_steps.position().restarts > position.restarts;
        if (retried && moves > 0 && !restarted) continue;
        const bool certain = failure.certainty == Certainty::Certain;
        // A loop may catch an allocator's failure and go on. Any other error that the run outlives was not its own.
        // Another rank may still log one more step.
        const bool fromAllocator =
            failure.kind == FailureKind::DeviceOom && (failure.figures.capacity || failure.figures.allocated);
        const bool endsWell = !certain && isAboutMemory(failure.kind) && failure.traceback.empty() &&
                              m_steps.position().finishes > position.finishes;
        const bool outlives = endsWell || moves > (certain && failure.kind != FailureKind::DeviceOom ? 1 : 0);
        // A bar that moves on may be another worker's.
        const bool onlyBarsMoved = m_steps.position().stepLines == position.stepLines;
        const bool wasRaised = !failure.traceback.empty() && failure.certainty <= Certainty::Likely;
        const bool stands = failure.symptom == Symptom::DeviceOom && certain
                                ? fromAllocator || wasRaised || (onlyBarsMoved && failure.figures.requested)
                                : isAboutMemory(failure.kind) && wasRaised && onlyBarsMoved;
        const bool counts =
            outlives ? stands || (certain && restarted) : !(explained && failure.certainty == Certainty::IfLast);
        explained = explained || (!outlives && (certain || failure.certainty == Certainty::Likely));
        if (outlives && certain && !counts && outlived.insert(failure.symptom).second)
            warnings.push_back({WarningKind::OutlivedError,
                                {{"symptom", failure.symptom}, {"subject", Value::term(failure.subject)}}});
        if (counts) failures.push_back(std::move(failure));
    }
    return failures;
}

} // namespace hw
