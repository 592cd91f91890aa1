#include "app/report/callouts.h"

#include "core/analysis/explore/flame.h"
#include "core/model/format.h"
#include "core/output/wording/names.h"
#include "core/output/wording/phrase.h"
#include "widgets/layout/allocation_bands.h"
#include "widgets/notes/anchors.h"
#include "widgets/shell/view_kinds.h"

namespace hw {
namespace {

std::vector<Note> calloutsOnSteps(const Selection& selection) {
    const Analysis& analysis = selection.run()->analysis;
    const Wording wording(analysis.facts);
    std::vector<Note> notes;
    const auto add = [&](const StepRow& row, const std::string& what) {
        Anchor at = anchorIn(selection, "steps");
        std::tie(at.step, at.height) = std::pair(row.number, row.peakAllocated);
        const std::string length =
            row.longest
                ? " Its longest sample has " + wording.length(*row.longest) +
                      (row.logged == nullptr || !row.logged->longest || row.logged->lengthIsInferred() ? " (inferred)."
                                                                                                       : ".")
                : "";
        notes.push_back(
            {.text = capitalized(stepNounOf(analysis.facts)) + " " + std::to_string(row.number) + what + length,
             .at = at});
    };
    std::vector<const StepRow*> finished;
    const StepRow* failed = nullptr;
    for (const StepRow& row : selection.steps())
        if (row.failure != nullptr)
            failed = &row;
        else if (row.peakAllocated && (row.traced == nullptr || row.traced->complete))
            finished.push_back(&row);
    const auto peakOf = [](const StepRow* row) { return *row->peakAllocated; };
    if (!finished.empty()) {
        const bool grows = analysis.verdict.cause == cause::leak || analysis.verdict.cause == cause::lengthGrowth;
        const StepRow* early =
            finished[std::min<std::size_t>(1, finished.size() - 1)]; // the first has no optimizer state
        std::ranges::stable_sort(finished, {}, peakOf);
        const StepRow* usual = grows ? early : finished[(finished.size() - 1) / 2];
        add(*usual, (grows ? " peaks at " : " has the median peak, ") + formatBytes(peakOf(usual)) + ".");
        if ((failed == nullptr || grows) && peakOf(finished.back()) > peakOf(usual))
            add(*finished.back(),
                (failed != nullptr ? " has the highest peak of those that finish, " : " has the highest peak, ") +
                    formatBytes(peakOf(finished.back())) + ".");
    }
    if (failed != nullptr) {
        const std::optional<Bytes> requested = failed->failure->figures.requested;
        add(*failed, requested ? " fails when it asks for " + formatBytes(*requested) + " more." : " fails.");
    }
    std::ranges::stable_sort(notes, {}, [](const Note& note) { return note.at.step; });
    return notes;
}

std::vector<Note> calloutsOnTimeline(const Selection& selection, const MomentDetails& details) {
    const History& history = *details.history;
    std::vector<Note> notes;
    const auto add = [&](EventId event, std::optional<Bytes> height, std::string text) {
        Anchor at = anchorIn(selection, "timeline");
        std::tie(at.event, at.height) = std::pair(event, height);
        notes.push_back({.text = std::move(text), .at = at});
    };
    const Bytes allocated = history.replay.allocated[details.event];
    const Phase phase = history.phaseAt(details.event);
    const std::string during =
        phase == Phase::Unknown || history.events().action[details.event] == Action::FreeRequested
            ? ""
            : ", in the " + std::string(nameOf(phase)) + " phase (inferred)";
    const std::string site = describe(history.siteAt(details.event, history.events().stack[details.event]));
    if (details.map.failedRequest)
        add(details.event, allocated,
            "A request for " + formatBytes(*details.map.failedRequest) + " from " + site + " fails, with " +
                formatBytes(allocated) + " allocated.");
    else
        add(details.event, allocated,
            capitalized(selection.describeMoment().replace(" ·", ",").toStdString()) + ": " + formatBytes(allocated) +
                " is allocated" + (history.events().action[details.event] == Action::Alloc ? during : "") + ".");

    // The blocks of a leak, or else the largest group of like blocks, shown at the middle one.
    const Verdict& verdict = selection.run()->analysis.verdict;
    const bool leaks = verdict.cause == cause::leak && verdict.site;
    const auto group = std::ranges::find_if(
        details.groups, [](const BlockGroup& each) { return !each.site.file.empty() && !each.siteInferred; });
    if (!leaks && group == details.groups.end()) return notes;
    const Frame& source = leaks ? *verdict.site : group->site;
    std::vector<AllocId> blocks = liveAt(history, details.event).blocks;
    std::erase_if(blocks, [&](AllocId block) {
        return (!leaks && history.blocks().requested[block] != group->each) || history.siteOf(block) != source;
    });
    Bytes total;
    for (const AllocId block : blocks) total += history.blocks().requested[block];
    if (blocks.empty() || total * 20 < allocated) return notes;
    const AllocId block = blocks[blocks.size() / 2];
    // Only a leak has all steps in view.
    const StepSummary* step = selection.step() != nullptr && !leaks ? selection.step()->traced : nullptr;
    const EventId made = history.blocks().allocatedAt[block];
    const EventId shownAt = step != nullptr ? std::max(made, step->events.first) : made;
    const Span band = bandOf(history, shownAt, block);
    const bool several = blocks.size() > 1;
    add(shownAt, Bytes::from((band.low + band.high) / 2),
        formatBytes(total) + " of that is " + counted(blocks.size(), "block") +
            (several && !leaks ? " of " + formatBytes(group->each) : "") + " from " + describe(source) +
            (several ? ". This is one of them." : "."));
    return notes;
}

std::vector<Note> calloutsOnSegments(const Selection& selection, const MomentDetails& details) {
    const SegmentMap& map = details.map;
    for (const SegmentMap::Entry& entry : map.segments)
        for (const SegmentMap::Piece& piece : entry.pieces) {
            if (piece.block != noAllocation || piece.size != map.largestFree) continue;
            Anchor at = anchorIn(selection, "segments");
            std::tie(at.event, at.address) = std::pair(details.event, entry.segment.address + piece.offset);
            return {{.text = "Of " + formatBytes(map.free) + " that is free in segments, the largest block has " +
                             formatBytes(map.largestFree) +
                             (map.failedRequest ? ". The request needs " + formatBytes(*map.failedRequest) + "." : "."),
                     .at = at}};
        }
    return {};
}

} // namespace

std::string headingOfFigure(const Selection& selection, std::string_view view) {
    if (view == "steps") return "Peak memory in each " + stepNounOf(selection.run()->analysis.facts);
    if (view == "timeline") return "Allocations over time";
    if (view == "segments") return "The allocator's segments (" + selection.describeMoment().toStdString() + ")";
    if (view == "flame") return "Bytes by call";
    if (view == "changes") return "What differs from A to B";
    if (view == "inspector") return "Details";
    return findViewKind(view)->title;
}

std::vector<Note> calloutsOn(const Selection& selection, std::string_view view) {
    const MomentDetails* details = selection.details().get();
    if (selection.otherRun() != nullptr) return {};
    if (view == "steps") return calloutsOnSteps(selection);
    if (details == nullptr) return {};
    if (view == "timeline" && details->history->events().recordedCount() > 1)
        return calloutsOnTimeline(selection, *details);
    return view == "segments" ? calloutsOnSegments(selection, *details) : std::vector<Note>();
}

} // namespace hw
