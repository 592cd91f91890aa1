#include "app/report/report_contents.h"

#include "app/report/callouts.h"
#include "core/model/format.h"
#include "core/text/text.h"
#include "widgets/controls/theme.h"
#include "widgets/notes/anchors.h"
#include "widgets/shell/view_kinds.h"

namespace hw {
namespace {

/// The one that shows the cause best, or none.
std::string_view provingPlot(const Analysis& analysis, const RunContents& has) {
    const Cause cause = analysis.verdict.cause;
    if (has.segments && (cause == cause::fragmentation || has.shape == RunShape::OneMoment)) return "segments";
    if (has.ranks && !has.otherRun && cause == cause::expertImbalance) return "ranks";
    const bool hasTrend =
        cause == cause::lengthGrowth || analysis.failure() == nullptr || analysis.failedOutsideTraces();
    if (has.steps && (!has.events || (has.shape != RunShape::FewSteps && (hasTrend || has.otherRun)))) return "steps";
    return has.events ? "timeline" : has.polls ? "polls" : "";
}

class ContentsWriter {
public:
    ContentsWriter(const Selection& selection, std::span<const Note> notes, const ReportOptions& options)
        : m_selection(selection), m_notes(notes.begin(), notes.end()), m_options(options) {}

    ReportContents write() {
        const Analysis& analysis = m_selection.run()->analysis;
        const Selection* other = m_selection.otherRun();
        const bool judges = wants("verdict") && other == nullptr;
        if (judges)
            m_contents.addVerdict(*m_selection.run());
        else if (wants("verdict"))
            m_contents.addComparison(*m_selection.comparison(), analysis, other->run()->analysis);
        for (const char* key : {"steps", "lengths", "ranks", "polls", "timeline", "segments"}) addFigure(key);
        const bool hasBudget = judges && !analysis.budget.parts.empty();
        if (hasBudget) m_contents.sections.push_back({"Where the bytes are", "budget"});
        addFigure("model", hasBudget ? "" : "Where the bytes are");
        for (const char* key : {"flame", "changes"}) addFigure(key);
        if (judges) m_contents.addFixes(analysis);
        if (judges) m_contents.addStack(*m_selection.run());
        for (const char* key : {"whatif", "inspector"}) addFigure(key);

        std::vector<std::string> lines;
        lines.reserve(m_notes.size());
        for (const Note& note : m_notes) lines.push_back(captionOf(note));
        m_contents.addNotes(std::move(lines));
        m_contents.addList("Versions and inputs",
                           finePrintOf({m_selection.run(), other != nullptr ? other->run() : nullptr, {}, {}},
                                       m_selection.device(), other != nullptr ? other->device() : nullptr,
                                       m_options.hideNames));
        return std::move(m_contents);
    }

private:
    [[nodiscard]] bool wants(std::string_view key) const { return std::ranges::count(m_options.panels, key) > 0; }

    [[nodiscard]] std::string captionOf(const Note& note) const {
        return (note.text.empty() ? "Marked" : note.text) + " (" + describeAnchor(m_selection, note.at).toStdString() +
               ")";
    }

    /// The notes that are on it become its call-outs.
    void addFigure(const char* key, const char* heading = nullptr) {
        if (!wants(key)) return;
        ReportSection section{heading != nullptr ? heading : headingOfFigure(m_selection, key),
                              key,
                              {},
                              ReportSection::Marks::Callouts,
                              m_contents.callouts.size() + 1};
        for (Note& callout : calloutsOn(m_selection, key)) {
            section.items.push_back(callout.text);
            callout.automatic = true;
            m_contents.callouts.push_back(std::move(callout));
        }
        section.firstNote = section.items.size();
        const auto isOnIt = [&](const Note& note) {
            return note.at.view == key && attachmentOf(m_selection, note.at) == Attachment::Here;
        };
        for (const Note& note : m_notes) {
            if (!isOnIt(note)) continue;
            section.items.push_back("Note: " + captionOf(note));
            m_contents.callouts.push_back(note);
        }
        std::erase_if(m_notes, isOnIt);
        m_contents.sections.push_back(std::move(section));
    }

    const Selection& m_selection;
    std::vector<Note> m_notes; ///< that no figure has shown yet
    const ReportOptions& m_options;
    ReportContents m_contents;
};

} // namespace

QString titleOfPanel(std::string_view key) { return key == "verdict" ? "Verdict" : findViewKind(key)->title; }

std::vector<std::string> defaultPanels(const ReportSubject& subject) {
    const Analysis& analysis = subject.run->analysis;
    RunContents has = contentsOf(*subject.run, subject.otherRun.get(), stepRows(analysis, analysis.device()));
    if (analysis.device() == nullptr || subject.run->recordings[recordingToSimulate(*analysis.device())].digested)
        has.blocks = has.events = has.segments = false;
    const auto asks = [&](const char* option) {
        return subject.view.options.contains(option) && !subject.view.options.at(option).empty();
    };
    std::vector<std::string_view> wanted{provingPlot(analysis, has), "verdict"};
    if (has.otherRun) wanted.emplace_back("changes");
    if (!asks("whatif.fix") &&
        (asks("whatif.changes") || asks("whatif.conf") || asks("whatif.card") || asks("whatif.length")))
        wanted.emplace_back("whatif");
    for (const Note& note : subject.notes) wanted.insert(wanted.end(), {"notes", note.at.view});
    std::vector<std::string> panels;
    for (const char* key : reportPanels)
        if (std::ranges::count(wanted, key) > 0) panels.emplace_back(key);
    return panels;
}

ReportContents reportContentsOf(const Selection& selection, std::span<const Note> notes, const ReportOptions& options) {
    return ContentsWriter(selection, notes, options).write();
}

} // namespace hw
