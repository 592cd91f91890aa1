#include "widgets/controls/block_text.h"

#include "core/analysis/explore/block_identity.h"
#include "core/analysis/trace/categories.h"
#include "core/model/format.h"
#include "core/output/wording/model.h"
#include "core/output/wording/names.h"
#include "core/output/wording/phrase.h"
#include "widgets/controls/theme.h"

namespace hw {
namespace {

QStringList stackLinesOf(const History& history, AllocId block) {
    constexpr qsizetype shown = 4;
    const std::span<const FrameId> frames = history.recording.stacks->frames(history.blocks().stack[block]);
    QStringList lines;
    for (const FrameId frame : frames)
        if (history.stacks[frame].isUserCode() && lines.size() < shown)
            lines.append(toQt(describe(history.recording.stacks->frame(frame))));
    const auto more = frames.size() - static_cast<std::size_t>(lines.size());
    if (lines.isEmpty()) lines.append("From: " + toQt(describe(tiedSiteOf(history, block))));
    if (more > 0) lines.append(toQt("and " + counted(more, "more frame") + ": click for the whole stack"));
    return lines;
}

} // namespace

QString describeEvent(const Selection& selection, EventId event) {
    if (event == never) return "never";
    if (event == startOfRecording) return "before the trace";
    QString text = toQt("event " + formatCount(static_cast<std::int64_t>(indexOf(event))));
    for (const StepSummary& step : selection.device()->steps)
        if (step.recording == selection.historyId() && step.events.contains(event))
            return toQt(stepNounOf(selection.run()->analysis.facts)) + " " + QString::number(step.number) + ", " + text;
    return text;
}

QString storyOf(const Selection& selection, AllocId block) {
    const History& history = *selection.history();
    const Allocations& blocks = history.blocks();
    const BlockIdentity identity = identityOf(history, selection.lookup().modules().get(), block);

    std::string what = formatBytes(blocks.size[block]) + " · " + std::string(nameOf(history.categories[block]).label);
    if (identity.part && history.categories[block] != Category::LogitsAndLoss)
        what += " · " + std::string(labelOf(*identity.part));
    if (identity.layer) what += " · layer " + std::to_string(*identity.layer);
    const bool stated = identity.tensor != nullptr;
    QStringList lines{toQt(what + (stated                                           ? "\n" + identity.tensor->name
                                   : history.categories[block] != Category::Unknown ? " (inferred)"
                                                                                    : ""))};
    if (const std::string shape = shapeTextOf(identity); !shape.empty())
        lines.append(toQt(shape + (stated ? "" : " (inferred)")));
    if (!identity.operatorName.empty()) lines.append("Operator: " + toQt(identity.operatorName));
    if (!identity.label.empty()) lines.append("Label: " + toQt(identity.label));
    const EventId from = blocks.allocatedAt[block];
    const EventId until = blocks.freedAt[block];
    lines.append("Allocated: " + describeEvent(selection, from));
    lines.append("Freed: " + describeEvent(selection, until));
    if (history.recording.has.times && from != startOfRecording && until != never)
        lines.back() += toQt(
            ", after " +
            formatSeconds(
                std::chrono::duration<double>(history.events().time[until] - history.events().time[from]).count()));
    return (lines + stackLinesOf(history, block)).join('\n');
}

QString addressText(Address address) { return "0x" + QString::number(static_cast<std::uint64_t>(address), 16); }

} // namespace hw
