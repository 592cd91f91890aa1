#include "core/analysis/outline.h"

#include "core/analysis/sites.h"
#include "core/analysis/statistics.h"

namespace hw {
namespace {

void addSites(Outline& outline, const History& history, EventId peak) {
    const Allocations& blocks = history.blocks();
    std::map<Frame, Outline::Site> sites;
    std::vector<bool> seen(history.recording.stacks->stackIds().size());
    for (const AllocId block : blocks.ids()) {
        if (seen[indexOf(blocks.stack[block])]) continue;
        seen[indexOf(blocks.stack[block])] = true;
        const StackTraits& traits = history.traitsOf(block);
        const bool inForward = traits.phase == Phase::Forward;
        outline.embeds = outline.embeds || (inForward && traits.roles.has(FrameRole::Embedding));
        outline.computesLoss = outline.computesLoss || (inForward && traits.computesLoss);
        if (!traits.site) continue;
        const auto [entry, isNew] = sites.try_emplace(history.recording.stacks->frame(*traits.site));
        if (isNew) entry->second.firstRequest = blocks.requested[block];
        entry->second.inForward = entry->second.inForward || inForward;
    }
    for (const SiteUsage& usage : sitesAt(history, peak, nullptr)) {
        Outline::Site& site = sites[usage.site];
        if (site.atPeak == Bytes()) site.category = usage.category;
        site.atPeak += usage.bytes;
    }

    outline.sites.reserve(sites.size());
    for (auto& [frame, site] : sites) {
        site.frame = frame;
        outline.sites.push_back(std::move(site));
    }
    std::ranges::stable_sort(outline.sites, std::greater(), &Outline::Site::atPeak);
    if (outline.sites.size() <= Outline::mostSites) return;
    Outline::Site rest{.frame = {"smaller sites", "", 0}};
    for (; outline.sites.size() >= Outline::mostSites; outline.sites.pop_back())
        rest.atPeak += outline.sites.back().atPeak;
    outline.sites.push_back(std::move(rest));
    outline.sites.shrink_to_fit();
}

/// Nothing marks where one phase gives way to the next, so the time between them, as for loading data, is in neither.
std::map<Phase, Time> timeByPhase(const History& history, EventRange step, EventId end) {
    const Events& events = history.events();
    std::map<Phase, Time> times;
    Phase phase = Phase::Unknown;
    Time since = events.time[step.first];
    for (const AllocId block : history.blocks().madeIn(step)) {
        const EventId event = history.blocks().allocatedAt[block];
        const Phase next = history.phaseAt(event);
        times[next == phase ? phase : Phase::Unknown] += events.time[event] - since;
        phase = next;
        since = events.time[event];
    }
    times[Phase::Unknown] += events.time[end] - since;
    return times;
}

void addPhases(Outline& outline, const History& history, std::span<const StepSpan> steps) {
    const EventRange all = history.events().ids();
    for (const AllocId block : history.blocks().madeIn({after(startOfRecording), all.limit})) {
        const EventId event = history.blocks().allocatedAt[block];
        Bytes& peak = outline.phases[history.phaseAt(event)].peakAllocated;
        peak = std::max(peak, history.replay.allocated[event]);
    }
    if (!history.recording.has.times) return;
    std::map<Phase, std::vector<double>> seconds;
    for (const StepSpan& step : steps)
        if (step.complete)
            for (const auto& [phase, time] : timeByPhase(history, step.events, std::min(step.events.limit, all.last())))
                seconds[phase].push_back(std::chrono::duration<double>(time).count());
    for (auto& [phase, values] : seconds) outline.phases[phase].seconds = exactMedian(std::move(values));
}

} // namespace

void Outline::append(Outline later, bool hasThePeak) {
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

Outline outlineOf(const History& history, std::span<const StepSpan> steps, EventId peak) {
    Outline outline;
    outline.settings = history.recording.settings;
    if (history.events().action[peak] == Action::Alloc) outline.phaseOfPeak = history.phaseAt(peak);
    addSites(outline, history, peak);
    addPhases(outline, history, steps);
    return outline;
}

} // namespace hw
