#include "widgets/views/inspector/inspector.h"

#include "core/model/format.h"
#include "core/output/text/text_report.h"
#include "core/output/wording/model.h"
#include "core/output/wording/names.h"
#include "core/output/wording/phrase.h"
#include "widgets/controls/block_text.h"
#include "widgets/controls/open_in_editor.h"
#include "widgets/controls/theme.h"

#include <QScrollBar>

namespace hw {
namespace {

template <class T> std::span<const T> firstOf(const std::vector<T>& all, std::size_t count) {
    return std::span(all).first(std::min(count, all.size()));
}

} // namespace

Inspector::Inspector(Selection& selection)
    : Panel("Inspector"), m_selection(selection), m_list(new FactList("Facts", 130)) {
    addBody(m_list);
    setFocusProxy(m_list);
    m_rest.setSingleShot(true);
    connect(&m_rest, &QTimer::timeout, this, &Inspector::reset);
    connect(&selection, &Selection::detailsChanged, this, &Inspector::follow);
    connect(&selection, &Selection::blockChanged, this, &Inspector::follow);
    connect(&selection.lookup(), &BlockLookup::modulesChanged, this, [this] {
        if (m_selection.block()) follow();
    });
    connect(&selection, &Selection::optionChanged, this, [this](const QString& key) {
        if (key != "inspector.frames") return;
        const int scrolled = m_list->verticalScrollBar()->value();
        reset();
        m_list->doItemsLayout();
        m_list->verticalScrollBar()->setValue(scrolled);
    });
}

void Inspector::linkToSearch(QTreeWidgetItem* row, std::string_view words) {
    m_list->link(row, [this, text = toQt(words)] { m_selection.setOption(searchOption, text); });
}

void Inspector::linkToEvent(QTreeWidgetItem* row, RecordingId recording, EventId event) {
    if (event != never) m_list->link(row, [this, recording, event] { m_selection.selectMoment({recording, event}); });
}

void Inspector::addSiteRow(std::string_view value, const Site& site, Category category) {
    QTreeWidgetItem* item =
        m_list->addFrameRow(site.frame, (site.inferred ? "≈ " : "") + locationOf(site.frame), value);
    item->setIcon(0, swatchOf(theme::colourOf(category)));
    item->setToolTip(0, plainTip(toQt(describe(site) + "\n" + std::string(nameOf(category).label))));
    linkToSearch(item, site.inferred || site.frame.file.empty() ? (site.inferred ? "backward" : site.frame.function) +
                                                                      " " + std::string(nameOf(category).label)
                                                                : locationOf(site.frame));
}

void Inspector::pickLayerOf(AllocId block) {
    const ModuleIndex* modules = m_selection.lookup().modules().get();
    std::vector<AllocId> blocks;
    for (const Layer& layer : modules != nullptr ? modules->layers() : std::span<const Layer>())
        for (const AllocId each : layer.blocks.contains(block) ? layer.blocks : AllocRange()) blocks.push_back(each);
    m_selection.lookup().pick(blocks);
}

void Inspector::addBlock(AllocId block) {
    const History& history = *m_selection.history();
    const Allocations& blocks = history.blocks();
    m_list->addSection("Block", nameOf(history.categories[block]).label);
    m_list->addRow("Size", formatBytes(blocks.size[block]));
    const BlockIdentity identity = identityOf(history, m_selection.lookup().modules().get(), block);
    if (identity.tensor != nullptr) linkToSearch(m_list->addRow(identity.tensor->name, ""), identity.tensor->name);
    if (identity.part) linkToSearch(m_list->addRow("Part, inferred", labelOf(*identity.part)), labelOf(*identity.part));
    if (identity.layer)
        m_list->link(m_list->addRow("Layer, inferred", std::to_string(*identity.layer)),
                     [this, block] { pickLayerOf(block); });
    if (const std::string shape = shapeTextOf(identity); !shape.empty())
        m_list->addRow(identity.tensor != nullptr ? shape : "≈ " + shape, "");
    if (!identity.operatorName.empty())
        linkToSearch(m_list->addRow("Operator", identity.operatorName), identity.operatorName);
    if (!identity.label.empty()) m_list->addRow("Label: " + identity.label, "");
    if (history.recording.has.requestedSizes) m_list->addRow("Requested", formatBytes(blocks.requested[block]));
    for (const auto& [what, event] :
         {std::pair("Allocated: ", blocks.allocatedAt[block]), {"Freed: ", blocks.freedAt[block]}})
        linkToEvent(m_list->addRow(what + describeEvent(m_selection, event).toStdString(), ""), m_selection.historyId(),
                    event);
    if (history.recording.has.times && blocks.allocatedAt[block] != startOfRecording && blocks.freedAt[block] != never)
        m_list->addRow("Lived for",
                       formatSeconds(std::chrono::duration<double>(history.events().time[blocks.freedAt[block]] -
                                                                   history.events().time[blocks.allocatedAt[block]])
                                         .count()));
    if (!history.traitsOf(block).site) addSiteRow("", tiedSiteOf(history, block), history.categories[block]);
    addStack(history.framesOf(blocks.stack[block]), "Its stack");
}

const Failure* Inspector::selectedFailure() const {
    const Analysis& analysis = m_selection.run()->analysis;
    for (const Failure& failure : analysis.failures)
        if (failure.traced && failure.traced->state.moment == m_selection.moment()) return &failure;
    const Failure* failure = m_selection.step() != nullptr ? m_selection.step()->failure : analysis.failure();
    return failure != nullptr && !failure->traced ? failure : nullptr;
}

/// While a step is scrubbed through, the list keeps up only as fast as it can be read, and at each pause.
void Inspector::follow() {
    constexpr int longestLag = 1000;
    if (m_selection.isScrubbing() && m_age.isValid() && !m_age.hasExpired(longestLag)) return m_rest.start(100);
    reset();
}

void Inspector::reset() {
    m_rest.stop();
    m_age.start();
    m_list->startOver();
    if (!m_selection.run()) return;
    const MomentDetails* details = m_selection.details().get();
    const Failure* failure = selectedFailure();
    if (m_selection.block() && m_selection.history()) addBlock(*m_selection.block());
    if (const StepRow* step = m_selection.step()) {
        addStep(*step);
        addSamples(*step);
    }
    if (failure != nullptr) addFailure(*failure);
    if (details != nullptr && details->event != startOfRecording)
        addStack(details->history->framesOf(details->history->events().stack[details->event]), "Stack");
    else if (failure != nullptr)
        addStack(failure->traceback, "Stack");
    if (details != nullptr) {
        addBlocks(*details);
        addGrowth();
    }
    const auto facts = listFacts(m_selection.run()->analysis.facts);
    if (!facts.empty()) m_list->addSection("From the log");
    for (const auto& [name, value] : firstOf(facts, 60)) m_list->addRow(name, value);
}

void Inspector::addStep(const StepRow& step) {
    m_list->addSection(capitalized(stepNounOf(m_selection.run()->analysis.facts)) + " " + std::to_string(step.number),
                       step.failure != nullptr ? remarkOf(step) : "");
    if (step.failure == nullptr && !remarkOf(step).empty())
        m_list->addRow(capitalized(std::string(remarkOf(step))), "");
    const bool atFailure = step.traced == nullptr && step.failure != nullptr;
    if (step.peakAllocated) {
        QTreeWidgetItem* row =
            m_list->addRow(atFailure ? "Allocated" : "Peak allocated", formatBytes(*step.peakAllocated));
        if (step.traced != nullptr) linkToEvent(row, step.traced->recording, step.traced->peakAt);
    }
    if (step.logged != nullptr && step.logged->seconds)
        m_list->addRow("Duration", QString::number(*step.logged->seconds, 'g', 4).toStdString() + " s");
    if (step.traced != nullptr && step.traced->retries > 0)
        m_list->addRow("Retries, inferred", std::to_string(step.traced->retries));
    if (step.peakReserved) m_list->addRow(atFailure ? "Reserved" : "Peak reserved", formatBytes(*step.peakReserved));
}

void Inspector::addSamples(const StepRow& step) {
    const auto lengthText = [this](Tokens length) {
        return formatCount(length.count) + " " + m_selection.run()->analysis.facts.lengthUnit;
    };
    const LoggedStep* logged = step.logged;
    if (logged == nullptr) return;
    if (logged->samples.empty()) {
        const bool inferred = logged->lengthIsInferred();
        if (logged->longest)
            m_list->addRow(inferred ? "Longest sample, inferred" : "Longest sample", lengthText(*logged->longest));
        if (logged->longestPart) m_list->addRow(logged->longestPartName, lengthText(*logged->longestPart));
        if (logged->meanLength) m_list->addRow("Mean length", lengthText(*logged->meanLength));
        return;
    }
    constexpr std::size_t shown = 4;
    m_list->addSection("Samples",
                       logged->samples.size() > shown ? "longest of " + formatCount(std::ssize(logged->samples)) : "");
    const Analysis& analysis = m_selection.run()->analysis;
    const std::optional<BlamedSample>& blamed = analysis.verdict.sample;
    for (const Sample& sample : firstOf(logged->samples, shown)) {
        QTreeWidgetItem* item = m_list->addRow(sample.id.empty() ? "no id" : sample.id, lengthText(sample.tokens));
        m_list->link(item, [this] { emit m_selection.viewWanted("samples"); });
        if (blamed && analysis.failure()->step == step.number && blamed->id == sample.id &&
            blamed->tokens == sample.tokens)
            for (const int column : {0, 1}) item->setForeground(column, theme::failure);
    }
}

void Inspector::addFailure(const Failure& failure) {
    const Analysis& analysis = m_selection.run()->analysis;
    m_list->addSection(failure.figures.requested ? "Failed request" : "Failure");
    if (failure.figures.requested)
        m_list->link(m_list->addRow("Size", formatBytes(*failure.figures.requested)),
                     [this, view = failure.traced ? "segments" : "log"] { emit m_selection.viewWanted(view); });
    if (&failure == analysis.failure() && analysis.verdict.factoring)
        m_list->addRow("Per " + Wording(analysis.facts).unitName(), formatBytes(analysis.verdict.factoring->perToken));
    if (failure.traced && failure.traced->category != Category::Unknown)
        linkToSearch(m_list->addRow("Category", nameOf(failure.traced->category).label),
                     nameOf(failure.traced->category).label);
    m_list->addRow("Phase", failure.phase.name.empty() ? "unknown" : failure.phase.name);
}

void Inspector::addStack(std::span<const Frame> stack, std::string_view title) {
    if (stack.empty()) return;
    const bool all = m_selection.option("inspector.frames") == "all";
    constexpr std::size_t few = 8;
    m_list->addSection(title, all ? "" : "without PyTorch's");
    std::size_t count = 0;
    for (const Frame& frame : stack) {
        if (!all && (!rolesOf(frame).isUserCode() || count == few)) continue;
        ++count;
        QTreeWidgetItem* row = m_list->addFrameRow(frame, frame.line > 0 ? locationOf(frame) : frame.function,
                                                   frame.line > 0 ? frame.function : "");
        row->setForeground(1, theme::quietInk);
        linkToSearch(row, frame.line > 0 ? locationOf(frame) : frame.function);
        // A report is for others, and a snapshot can name any file.
        if (const QString source = isStatic() ? QString() : sourceLineOf(frame); !source.isEmpty()) {
            QTreeWidgetItem* code = m_list->addFrameRow(frame, "  " + source.toStdString(), "");
            code->setFont(0, theme::fixedFont());
            code->setForeground(0, theme::quietInk);
            code->setToolTip(0, plainTip(source + "\nAs the file on this machine has it now"));
        }
    }
    if (isStatic() || (!all && count == stack.size())) return;
    QTreeWidgetItem* more =
        m_list->addRow(all ? "Show fewer frames" : "Show all " + counted(stack.size(), "frame"), "");
    more->setForeground(0, theme::accent);
    m_list->link(more, [this, all] { m_selection.setOption("inspector.frames", all ? "own" : "all"); });
}

void Inspector::addBlocks(const MomentDetails& details) {
    if (!details.groups.empty()) m_list->addSection("Largest live blocks");
    for (const BlockGroup& group : firstOf(details.groups, 5))
        addSiteRow(formatCount(group.count) + " × " + formatBytes(group.each), {group.site, group.siteInferred},
                   group.category);
}

void Inspector::addGrowth() {
    const DeviceDigest& device = *m_selection.device();
    std::vector<SiteUsage> growing = device.sites;
    std::erase_if(growing, [](const SiteUsage& usage) {
        return usage.growth != Growth::Linear && usage.growth != Growth::Quadratic;
    });
    if (!growing.empty())
        m_list->addSection("Bytes per " + Wording(m_selection.run()->analysis.facts).unitName(),
                           device.failures.empty() ? "at the peak" : "at the failure");
    for (const SiteUsage& usage : firstOf(growing, 5))
        addSiteRow(perTokenText(usage), {usage.site, usage.siteInferred}, usage.category);
}

} // namespace hw
