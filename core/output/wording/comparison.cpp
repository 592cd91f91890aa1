#include "core/output/wording/comparison.h"

#include "core/analysis/trace/statistics.h"
#include "core/model/format.h"
#include "core/output/wording/names.h"
#include "core/output/wording/phrase.h"

#include <fmt/core.h>

#include <cmath>
#include <ranges>

namespace hw {
namespace {

struct LetteredRun {
    std::string_view letter;
    const Analysis& analysis;
};

std::string percentOfChange(double share) {
    const double size = 100 * std::abs(share);
    return size < 0.05 ? "under 0.1%"
                       : fmt::format("{:.{}f}%", size, size < 9.95 || (size >= 99.5 && size < 100) ? 1 : 0);
}

Bytes magnitudeOf(Bytes delta) { return delta < Bytes() ? Bytes() - delta : delta; }

std::string describeSize(std::string_view what, const Difference<Bytes>& size) {
    const Bytes delta = *deltaOf(size);
    if (delta == Bytes()) return fmt::format("{} is unchanged at {}", what, formatBytes(*size.base));
    return fmt::format("{} {} by {}{}, from {} to {}", what, delta > Bytes() ? "rose" : "fell",
                       formatBytes(magnitudeOf(delta)),
                       size.base > Bytes() ? " (" + percentOfChange(delta / *size.base) + ")" : "",
                       formatBytes(*size.base), formatBytes(*size.head));
}

std::string describeTime(std::string_view what, const Difference<double>& seconds) {
    const double change = *ratioOf(seconds) - 1;
    if (change == 0) return fmt::format("{} takes {} in both", what, formatSeconds(*seconds.base));
    return fmt::format("{} takes {} {} time, {} against {}", what, percentOfChange(change),
                       change > 0 ? "more" : "less", formatSeconds(*seconds.head), formatSeconds(*seconds.base));
}

std::string describeFailure(const LetteredRun& side) {
    const Failure* failure = side.analysis.failure();
    if (failure == nullptr) return "";
    return fmt::format("{} {}{}", side.letter, isAboutMemory(failure->kind) ? "ran out of memory" : "failed",
                       failure->step && !failure->latestStep
                           ? fmt::format(" in {} {}", Wording(side.analysis.facts).stepNoun, *failure->step)
                           : "");
}

std::string describeFailures(const LetteredRun& base, const LetteredRun& head) {
    const std::string a = describeFailure(base);
    const std::string b = describeFailure(head);
    if (a.empty() == b.empty()) return a.empty() ? "" : a + ", and " + b;
    return fmt::format("{}{}, and {} shows no failure", a, b, a.empty() ? "A" : "B");
}

/// The sites are at the traces' peaks, so they explain no change that a log gave.
std::string describeTopSite(const Comparison& result) {
    const Bytes delta = deltaOf(result.peakAllocated).value_or(Bytes());
    const bool traced =
        result.runs.base.peakFrom == FigureSource::Trace && result.runs.head.peakFrom == FigureSource::Trace;
    if (!traced || result.sites.empty() || magnitudeOf(delta) <= *result.peakAllocated.base / 200) return "";
    // Blocks without a stack that only one trace has are listed under their lines in the other.
    auto known = result.sites | std::views::filter([](const SiteChange& each) {
                     return !each.frame().file.empty() || (each.site.base && each.site.head);
                 });
    if (known.empty()) return "";
    const SiteChange& site = delta > Bytes() ? known.front() : known.back();
    if ((site.delta() > Bytes()) != (delta > Bytes())) return "";
    return fmt::format("the largest {} is at {}, {}", delta > Bytes() ? "increase" : "decrease", describe(site.frame()),
                       formatChange(site.delta()));
}

std::string describeSettings(const std::vector<SettingChange>& settings) {
    // One that only a run states may not have changed.
    const auto inBoth = [](const SettingChange& each) { return each.value.base && each.value.head; };
    const auto first = std::ranges::find_if(settings, inBoth);
    if (first == settings.end()) return "";
    const auto others = static_cast<std::size_t>(std::ranges::count_if(settings, inBoth) - 1);
    return fmt::format("{} went from {} to {}{}", first->name, *first->value.base, *first->value.head,
                       others > 0 ? ", and " + counted(others, "more setting") + " changed" : "");
}

std::string describeChanges(const Comparison& result) {
    const auto named = [](const Changes& changes) {
        std::vector<std::string> names;
        for (const Change& change : changes) names.push_back(nameOf(change));
        return Value::term(listOf(names));
    };
    return fill("[B is A with {made}[, and without {undone}] (inferred)|B is A without {undone} (inferred)]",
                {{"made", named(result.made)}, {"undone", named(result.undone)}});
}

void addStepFindings(std::vector<std::string>& findings, const Comparison& result, const std::string& noun) {
    std::vector<double> deltas;
    for (const StepChange& step : result.steps) {
        if (!step.complete || !deltaOf(step.peakAllocated)) continue;
        deltas.push_back(deltaOf(step.peakAllocated)->real());
    }
    const auto higher = std::ranges::count_if(deltas, [](double delta) { return delta > 0; });
    const auto lower = std::ranges::count_if(deltas, [](double delta) { return delta < 0; });
    if (higher + lower > 0)
        findings.push_back(fmt::format(
            "Of {} that both finish, B peaks higher in {} and lower in {}; the median change is {}.",
            counted(deltas.size(), noun), higher, lower, formatChange(Bytes(std::llround(*exactMedian(deltas))))));
}

void addPeakSteps(std::vector<std::string>& findings, const Comparison& result, const LetteredRun& base,
                  const LetteredRun& head) {
    const auto where = [](const LetteredRun& side, const ComparedRun& run) {
        const bool byLog =
            run.peakFrom == FigureSource::Log || side.analysis.devices[*run.deviceIndex].numbering.isLogs();
        const std::optional<Tokens> longest = byLog ? side.analysis.logged.longestOf(*run.peakStep) : std::nullopt;
        return fmt::format("{} {}{}", Wording(side.analysis.facts).stepNoun, *run.peakStep,
                           longest ? " (longest sample: " + Wording(side.analysis.facts).length(*longest) + ")" : "");
    };
    if (result.runs.base.peakStep && result.runs.head.peakStep)
        findings.push_back(
            fmt::format("A peaks in {}, and B in {}.", where(base, result.runs.base), where(head, result.runs.head)));
}

/// A log's phases are timed on purpose, so they come before a trace's.
void addPhaseFindings(std::vector<std::string>& findings, const Comparison& result, bool timeChanged) {
    const auto timeWeight = [](const PhaseChange& each) {
        return std::tuple(ratioOf(each.seconds).has_value(), each.from == FigureSource::Log,
                          std::abs(deltaOf(each.seconds).value_or(0)));
    };
    const auto timed = std::ranges::max_element(result.phases, {}, timeWeight);
    if (timeChanged && timed != result.phases.end() && ratioOf(timed->seconds))
        findings.push_back(
            describeTime(fmt::format("Of the phases{}, \"{}\" changed most: it",
                                     timed->from == FigureSource::Trace ? " (inferred)" : "", timed->name),
                         timed->seconds) +
            ".");

    const auto sizeWeight = [](const PhaseChange& each) {
        return magnitudeOf(deltaOf(each.peakAllocated).value_or(Bytes()));
    };
    const auto sized = std::ranges::max_element(result.phases, {}, sizeWeight);
    if (result.steps.empty() && sized != result.phases.end() && sizeWeight(*sized) > Bytes())
        findings.push_back(
            describeSize(fmt::format("Of the phases' peaks (inferred), that of \"{}\" changed most: it", sized->name),
                         sized->peakAllocated) +
            ".");
}

} // namespace

ComparisonText::ComparisonText(const Comparison& result, const Analysis& baseRun, const Analysis& headRun)
    : caveats(caveatsOf(result, Wording(baseRun.facts))) {
    const LetteredRun base{"A", baseRun};
    const LetteredRun head{"B", headRun};
    const std::string noun(Wording(headRun.facts).stepNoun);
    std::vector<std::string> clauses;
    const auto say = [&](bool leads, const std::string& clause) {
        if (clause.empty()) return;
        leads ? clauses.push_back(clause) : findings.push_back(capitalized(clause) + ".");
    };
    const auto movesBy = [](const Difference<Bytes>& size, std::int64_t part) {
        return deltaOf(size) && magnitudeOf(*deltaOf(size)) > *size.base / part;
    };
    const bool hasPeaks = deltaOf(result.peakAllocated).has_value();
    const bool bounded = result.runs.base.peakDoubt != PeakDoubt::None || result.runs.head.peakDoubt != PeakDoubt::None;
    const bool timeChanged = std::abs(ratioOf(result.stepSeconds).value_or(1) - 1) >= 0.05;

    say(true, describeFailures(base, head));
    const bool byDemand = std::ranges::count(result.caveats, CaveatKind::PeakIsDemand, &Caveat::kind) > 0;
    if (hasPeaks)
        say(true, describeSize(byDemand  ? "the memory needed"
                               : bounded ? "the most allocated memory seen"
                                         : "peak allocated memory",
                               result.peakAllocated));
    say(true, describeChanges(result));
    if (!byDemand) say(true, describeTopSite(result));
    if (deltaOf(result.peakReserved))
        say(!hasPeaks || (movesBy(result.peakReserved, 50) && !movesBy(result.peakAllocated, 50)),
            describeSize(bounded ? "the most reserved memory seen" : "peak reserved memory", result.peakReserved));
    if (ratioOf(result.stepSeconds))
        say(!hasPeaks || (timeChanged && !movesBy(result.peakAllocated, 50)),
            describeTime("the median " + noun, result.stepSeconds));
    say(true, describeSettings(result.settings));
    if (deltaOf(result.retries).value_or(0) != 0)
        say(false, fmt::format("allocator retries{} went from {} to {}",
                               result.runs.head.retriesFrom == FigureSource::Trace ||
                                       result.runs.base.retriesFrom == FigureSource::Trace
                                   ? " (inferred)"
                                   : "",
                               formatCount(*result.retries.base), formatCount(*result.retries.head)));
    addPeakSteps(findings, result, base, head);
    addStepFindings(findings, result, noun);
    addPhaseFindings(findings, result, timeChanged);

    if (!hasPeaks)
        clauses.emplace_back(result.peakAllocated.base   ? "B's peak of allocated memory is unknown"
                             : result.peakAllocated.head ? "A's peak of allocated memory is unknown"
                                                         : "neither run's peak of allocated memory is known");
    // A setting's name keeps its case.
    if (clauses.front() != describeSettings(result.settings)) clauses.front() = capitalized(clauses.front());
    for (const std::string& clause : clauses) headline += clause + (&clause == &clauses.back() ? "." : "; ");
}

} // namespace hw
