#include "core/analysis/digest/site_summary.h"

#include "core/analysis/structure/sites.h"
#include "core/analysis/trace/statistics.h"

namespace hw {
namespace {

void addSites(SiteSummary& siteSummary, const History& history, EventId peak) {
    const Allocations& blocks = history.blocks();
    std::map<Frame, SiteSummary::Site> sites;
    std::vector<bool> seen(history.recording.stacks->stackIds().size());
    for (const AllocId block : blocks.ids()) {
        if (seen[indexOf(blocks.stack[block])]) continue;
        seen[indexOf(blocks.stack[block])] = true;
        const StackTraits& traits = history.traitsOf(block);
        const bool inForward = traits.phase == Phase::Forward;
        siteSummary.embeds = siteSummary.embeds || (inForward && traits.roles.has(FrameRole::Embedding));
        siteSummary.computesLoss = siteSummary.computesLoss || (inForward && traits.computesLoss);
        if (!traits.site) continue;
        const auto [entry, isNew] = sites.try_emplace(history.frame(*traits.site));
        if (isNew) entry->second.firstRequest = blocks.requested[block];
        entry->second.inForward = entry->second.inForward || inForward;
    }
    for (const SiteUsage& usage : sitesAt(history, peak)) {
        SiteSummary::Site& site = sites[usage.site];
        if (site.atPeak == Bytes()) site.category = usage.category;
        site.atPeak += usage.bytes;
    }

    siteSummary.sites.reserve(sites.size());
    for (auto& [frame, site] : sites) {
        site.frame = frame;
        siteSummary.sites.push_back(std::move(site));
    }
    std::ranges::stable_sort(siteSummary.sites, std::greater(), &SiteSummary::Site::atPeak);
    if (siteSummary.sites.size() <= SiteSummary::mostSites) return;
    SiteSummary::Site rest{.frame = {"smaller sites", "", 0}};
    for (; siteSummary.sites.size() >= SiteSummary::mostSites; siteSummary.sites.pop_back())
        rest.atPeak += siteSummary.sites.back().atPeak;
    siteSummary.sites.push_back(std::move(rest));
    siteSummary.sites.shrink_to_fit();
}

/// Calls `take(phase, blocks)` for each stretch of blocks that were made in one phase.
template <class Take> void forEachPhase(const History& history, AllocRange blocks, Take take) {
    for (AllocRange stretch{blocks.first, blocks.first}; stretch.limit < blocks.limit; stretch.first = stretch.limit) {
        const Phase phase = history.phaseOfBlock(stretch.first);
        while (stretch.limit < blocks.limit && history.phaseOfBlock(stretch.limit) == phase)
            stretch.limit = after(stretch.limit);
        take(phase, stretch);
    }
}

/// Nothing marks where one phase gives way to the next, so the time between them, as for loading data, is in neither.
std::map<Phase, Time> timeByPhase(const History& history, EventRange step, EventId end) {
    const Events& events = history.events();
    const auto timeOf = [&](AllocId block) { return events.time[history.blocks().allocatedAt[block]]; };
    std::map<Phase, Time> times{{Phase::Unknown, events.time[end] - events.time[step.first]}};
    forEachPhase(history, history.blocks().madeIn(step), [&](Phase phase, AllocRange blocks) {
        if (blocks.size() < 2) return;
        const Time time = timeOf(blocks.last()) - timeOf(blocks.first);
        times[phase] += time;
        times[Phase::Unknown] -= time;
    });
    return times;
}

void addPhases(SiteSummary& siteSummary, const History& history, std::span<const StepSpan> steps) {
    const EventRange all = history.events().ids();
    forEachPhase(history, history.tracedBlocks(), [&](Phase phase, AllocRange blocks) {
        Bytes& peak = siteSummary.phases[phase].peakAllocated;
        for (const AllocId block : blocks)
            peak = std::max(peak, history.replay.allocated[history.blocks().allocatedAt[block]]);
    });
    if (!history.recording.has.times) return;
    std::map<Phase, std::vector<double>> seconds;
    for (const StepSpan& step : steps)
        if (step.complete)
            for (const auto& [phase, time] : timeByPhase(history, step.events, std::min(step.events.limit, all.last())))
                seconds[phase].push_back(std::chrono::duration<double>(time).count());
    for (auto& [phase, values] : seconds) siteSummary.phases[phase].seconds = exactMedian(std::move(values));
}

} // namespace

void SiteSummary::append(SiteSummary later, bool hasThePeak) {
    if (hasThePeak) {
        sites = std::move(later.sites);
        phaseOfPeak = later.phaseOfPeak;
    }
    for (const auto& [phase, theirs] : later.phases) {
        PhaseUsage& ours = phases[phase];
        ours.peakAllocated = std::max(ours.peakAllocated, theirs.peakAllocated);
        if (theirs.seconds) ours.seconds = theirs.seconds; // the later one is further from the warm-up
    }
    embeds = embeds || later.embeds;
    computesLoss = computesLoss || later.computesLoss;
    if (later.settings.stated) settings = later.settings;
}

SiteSummary siteSummaryOf(const History& history, std::span<const StepSpan> steps, EventId peak) {
    SiteSummary siteSummary;
    siteSummary.settings = history.recording.settings;
    if (history.events().action[peak] == Action::Alloc) siteSummary.phaseOfPeak = history.phaseAt(peak);
    addSites(siteSummary, history, peak);
    addPhases(siteSummary, history, steps);
    return siteSummary;
}

} // namespace hw
