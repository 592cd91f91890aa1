#include "widgets/shell/view_kinds.h"

#include "widgets/controls/record_hint.h"
#include "widgets/notes/notes_panel.h"
#include "widgets/views/blocks/blocks_panel.h"
#include "widgets/views/changes/changes_panel.h"
#include "widgets/views/events/events_panel.h"
#include "widgets/views/flame/flame_view.h"
#include "widgets/views/inspector/inspector.h"
#include "widgets/views/lengths/lengths_view.h"
#include "widgets/views/log/log_panel.h"
#include "widgets/views/model/model_panel.h"
#include "widgets/views/polls/poll_view.h"
#include "widgets/views/ranks/ranks_view.h"
#include "widgets/views/runs/runs_panel.h"
#include "widgets/views/samples/samples_panel.h"
#include "widgets/views/segments/segment_maps.h"
#include "widgets/views/sites/sites_panel.h"
#include "widgets/views/steps/steps_view.h"
#include "widgets/views/timeline/timeline_view.h"
#include "widgets/views/what_if/what_if_panel.h"

namespace hw {
namespace {

template <class View> QWidget* makeView(Selection& selection) { return new View(selection); }

QWidget* makeRecordHint(Selection& /*selection*/) {
    return new RecordHint("Record a snapshot",
                          "The timeline, the model and the segments need a memory snapshot. To record one, start the "
                          "script with Highwater's recorder (python -m highwater_recorder train.py), or add:");
}

} // namespace

std::span<const ViewKind> viewKinds() {
    using enum Area;
    using Has = RunContents;
    // For many steps, a few steps, one moment, and a log.
    constexpr std::array ofSteps{Top, Middle, Middle, Top};
    constexpr std::array middle{Middle, Middle, Middle, Middle};
    constexpr std::array table{BottomLeft, BottomLeft, BottomLeft, Middle};
    constexpr std::array hint{Middle, Middle, Middle, BottomLeft};
    constexpr std::array flame{BottomLeft, BottomRight, BottomRight, Middle};
    constexpr std::array map{BottomRight, BottomRight, Top, Middle};
    constexpr std::array side{Side, Side, Side, Side};
    // clang-format off
    static constexpr auto kinds = std::to_array<ViewKind>({
        {"runs",      "Runs",              "",       makeView<RunsPanel>,    &Has::manyRuns, middle,  0},
        {"timeline",  "Timeline",          "Ctrl+4", makeView<TimelineView>, &Has::events,   middle,  400},
        {"steps",     "Steps",             "Ctrl+1", makeView<StepsView>,    &Has::steps,    ofSteps, 300},
        {"lengths",   "Memory vs length",  "Ctrl+2", makeView<LengthsView>,  &Has::lengths,  ofSteps, 280},
        {"ranks",     "Ranks",             "Ctrl+3", makeView<RanksView>,    &Has::ranks,    ofSteps, 260},
        {"polls",     "In use on the GPU", "",       makeView<PollView>,     &Has::polls,    ofSteps, 260},
        {"log",       "Log",               "Ctrl+6", makeView<LogPanel>,     &Has::log,      middle,  0},
        {"record",    "Record a snapshot", "",       makeRecordHint,         &Has::noBlocks, hint,    0},
        {"flame",     "Flame",             "Ctrl+7", makeView<FlameView>,    &Has::blocks,   flame,   300},
        {"model",     "Model",             "Alt+1",  makeView<ModelPanel>,   &Has::blocks,   table,   300},
        {"sites",     "Sites",             "Alt+2",  makeView<SitesPanel>,   &Has::blocks,   table,   0},
        {"blocks",    "Blocks",            "Ctrl+5", makeView<BlocksPanel>,  &Has::blocks,   table,   0},
        {"events",    "Events",            "Alt+3",  makeView<EventsPanel>,  &Has::events,   table,   0},
        {"segments",  "Segments",          "Ctrl+8", makeView<SegmentMaps>,  &Has::segments, map,     300},
        {"changes",   "Changes",           "",       makeView<ChangesPanel>, &Has::otherRun, side,    400},
        {"inspector", "Inspector",         "Alt+4",  makeView<Inspector>,    &Has::anything, side,    480},
        {"samples",   "Samples",           "",       makeView<SamplesPanel>, &Has::samples,  side,    0},
        {"whatif",    "What if",           "Ctrl+9", makeView<WhatIfPanel>,  &Has::events,   side,    240},
        {"notes",     "Notes",             "Ctrl+0", makeView<NotesPanel>,   &Has::anything, side,    0},
    });
    // clang-format on
    return kinds;
}

const ViewKind* findViewKind(std::string_view key) {
    for (const ViewKind& kind : viewKinds())
        if (kind.key == key) return &kind;
    return nullptr;
}

} // namespace hw
