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

/// Nothing marks where one phase gives way to the next, so the time between them, as for loading data, is in neither.
std::map<Phase, Time> timeByPhase(const History& history, EventRange step, EventId end) {
    const Events& events = history.events();
    std::map<Phase, Time> times;
    Phase phase = Phase::Unknown;
    Time since = events.time[step.first];
    for (const AllocId block : history.blocks().madeIn(step)) {
        const EventId event = history.blocks().allocatedAt[block];
        const Phase next = history.phaseOfBlock(block);
        times[next == phase ? phase : Phase::Unknown] += events.time[event] - since;
        phase = next;
        since = events.time[event];
    }
    times[Phase::Unknown] += events.time[end] - since;
    return times;
}

void addPhases(SiteSummary& siteSummary, const History& history, std::span<const StepSpan> steps) {
    const EventRange all = history.events().ids();
    for (const AllocId block : history.blocks().madeIn({after(startOfRecording), all.limit})) {
        const EventId event = history.blocks().allocatedAt[block];
        Bytes& peak = siteSummary.phases[history.phaseOfBlock(block)].peakAllocated;
        peak = std::max(peak, history.replay.allocated[event]);
    }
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
