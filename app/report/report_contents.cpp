#include "app/report/report_contents.h"

#include "app/report/callouts.h"
#include "core/model/format.h"
#include "core/output/wording/comparison.h"
#include "core/output/wording/source_lines.h"
#include "core/output/wording/two_programs.h"
#include "core/output/wording/verdict.h"
#include "core/output/wording/warnings.h"
#include "core/text/text.h"
#include "widgets/controls/theme.h"
#include "widgets/notes/anchors.h"
#include "widgets/shell/view_kinds.h"

namespace hw {
namespace {

/// The one or two that show the cause best.
std::vector<std::string_view> provingPlots(const Analysis& analysis, const RunContents& has) {
    const bool isAboutSegments = analysis.verdict.cause == cause::fragmentation || has.shape == RunShape::OneMoment;
    std::vector<std::string_view> plots;
    if (has.segments && isAboutSegments) plots.emplace_back("segments");
    if (has.steps && has.shape != RunShape::FewSteps) plots.emplace_back("steps");
    if (has.ranks && !has.otherRun && analysis.verdict.cause == cause::expertImbalance) plots.emplace_back("ranks");
    if (has.events) plots.emplace_back("timeline");
    if (has.polls) plots.emplace_back("polls");
    plots.resize(std::min<std::size_t>(plots.size(), 2));
    return plots;
}

void addInputs(std::vector<std::string>& lines, const Selection& selection, const std::string& prefix, bool hideNames) {
    constexpr std::size_t mostListed = 6;
    const Run& run = *selection.run();
    std::vector<std::string> names;
    for (const Run::Input& input : std::span(run.inputs).first(std::min(mostListed, run.inputs.size())))
        names.push_back(printable(baseName(input.source.name)) + " (" + std::string(input.format) + ", " +
                        formatBytes(Bytes(input.source.storedBytes), 1) + ")");
    if (run.inputs.size() > mostListed) names.push_back(std::to_string(run.inputs.size() - mostListed) + " more");
    lines.push_back(prefix + "Inputs: " + (hideNames ? run.describeInputs() : listOf(names)) + ".");
    if (const DeviceDigest* device = selection.device(); device != nullptr && run.analysis.devices.size() > 1)
        lines.push_back(prefix + "The plots are of rank " + std::to_string(device->rank) + ", GPU " +
                        std::to_string(device->device) + ".");
    if (!run.analysis.facts.framework.empty())
        lines.push_back(prefix + "Framework: " + run.analysis.facts.framework + ".");
    for (const Warning& warning :
         std::span(run.warnings).first(hideNames ? 0 : std::min(mostListed, run.warnings.size()))) {
        Warning brief = warning;
        for (Values::Entry& entry : brief.values.entries)
            if (entry.value.type == Value::Type::Path) entry.value = Value::path(baseName(entry.value.text));
        lines.push_back(prefix + "Warning: " + sentence(brief) + ".");
    }
    if (run.warnings.size() > (hideNames ? 0 : mostListed))
        lines.push_back(prefix + "They were read with " + counted(run.warnings.size(), "warning") + ".");
}

class ContentsWriter {
public:
    ContentsWriter(const Selection& selection, std::span<const Note> notes, const ReportOptions& options)
        : m_selection(selection), m_notes(notes.begin(), notes.end()), m_options(options) {}

    ReportContents write() {
        const Analysis& analysis = m_selection.run()->analysis;
        const VerdictText verdict(analysis);
        const bool judges = wants("verdict") && m_selection.otherRun() == nullptr;
        if (judges) {
            std::tie(m_contents.headline, m_contents.cause) = std::pair(verdict.headline, verdict.cause);
            addList("Evidence", withSourceLine(verdict.evidence, *m_selection.run()));
            addList("Warnings", verdict.cautions);
        } else if (wants("verdict")) {
            addComparison(analysis, *m_selection.otherRun()->run());
        }
        for (const char* key : {"steps", "lengths", "ranks", "polls", "timeline", "segments"}) addFigure(key);
        const bool hasBudget = judges && !analysis.budget.parts.empty();
        if (hasBudget) m_contents.sections.push_back({"Where the bytes are", "budget"});
        addFigure("model", hasBudget ? "" : "Where the bytes are");
        for (const char* key : {"flame", "changes"}) addFigure(key);
        if (judges && !verdict.advice.empty())
            m_contents.sections.push_back(
                {"What to do", {}, verdict.advice, ReportSection::Marks::Numbers, 1, verdict.code});
        for (const char* key : {"whatif", "inspector"}) addFigure(key);

        std::vector<std::string> lines;
        lines.reserve(m_notes.size());
        for (const Note& note : m_notes) lines.push_back(captionOf(note));
        if (wants("notes")) addList("Notes", lines);
        lines.clear();
        addInputs(lines, m_selection, m_selection.otherRun() != nullptr ? "A. " : "", m_options.hideNames);
        if (m_selection.otherRun() != nullptr) addInputs(lines, *m_selection.otherRun(), "B. ", m_options.hideNames);
        lines.push_back("Made by Highwater " + std::string(programVersion()) + ".");
        addList("Versions and inputs", lines);
        return std::move(m_contents);
    }

private:
    [[nodiscard]] bool wants(std::string_view key) const { return std::ranges::count(m_options.panels, key) > 0; }

    [[nodiscard]] std::string captionOf(const Note& note) const {
        return (note.text.empty() ? "Marked" : note.text) + " (" + describeAnchor(m_selection, note.at).toStdString() +
               ")";
    }

    void addList(std::string heading, std::vector<std::string> items, ReportSection::Marks marks = {}) {
        if (!items.empty()) m_contents.sections.push_back({std::move(heading), {}, std::move(items), marks});
    }

    void addComparison(const Analysis& analysis, const Run& other) {
        const ComparisonText comparison(*m_selection.comparison(), analysis, other.analysis);
        std::tie(m_contents.headline, m_contents.cause) = std::pair(comparison.headline, "Comparison");
        addList("Warnings", warningsOfUnlikeCode(analysis, other.analysis));
        addList("The runs", {"A: " + headlineOf(analysis), "B: " + headlineOf(other.analysis)});
        addList("What changed", comparison.findings);
        addList("Caveats", comparison.caveats);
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
            m_contents.callouts.push_back(std::move(callout));
        }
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
    std::vector<std::string_view> wanted = provingPlots(analysis, has);
    wanted.emplace_back("verdict");
    if (has.otherRun || has.blocks) wanted.emplace_back(has.otherRun ? "changes" : "model");
    if (asks("whatif.changes") || asks("whatif.conf") || asks("whatif.card") || asks("whatif.length"))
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
