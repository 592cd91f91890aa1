#include "widgets/inspector.h"

#include "core/model/format.h"
#include "core/output/text_report.h"
#include "widgets/theme.h"

#include <QHeaderView>
#include <QTreeWidget>

namespace hw {
namespace {

constexpr int rowHeight = 19;

template <class T> std::span<const T> firstOf(const std::vector<T>& all, std::size_t count) {
    return std::span(all).first(std::min(count, all.size()));
}

} // namespace

Inspector::Inspector(Selection& selection) : Card("Inspector"), m_selection(selection), m_list(new QTreeWidget) {
    m_list->setColumnCount(2);
    m_list->setHeaderHidden(true);
    m_list->setRootIsDecorated(false);
    m_list->setFont(theme::smallFont());
    m_list->setTextElideMode(Qt::ElideMiddle);
    m_list->setSelectionMode(QAbstractItemView::NoSelection);
    m_list->setFocusPolicy(Qt::NoFocus);
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_list->header()->setStretchLastSection(false);
    m_list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    m_list->header()->resizeSection(1, 118);
    addBody(m_list);
    connect(&selection, &Selection::detailsChanged, this, &Inspector::reset);
}

QString Inspector::text() const {
    QStringList lines;
    for (int row = 0; row < m_list->topLevelItemCount(); ++row)
        lines.append(m_list->topLevelItem(row)->text(0) + '\t' + m_list->topLevelItem(row)->text(1));
    return lines.join('\n');
}

QTreeWidgetItem* Inspector::addRow(std::string_view name, std::string_view value) {
    auto* item = new QTreeWidgetItem(m_list, {toQt(name), toQt(value)});
    item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
    item->setSizeHint(0, {0, rowHeight});
    for (const int column : {0, 1}) item->setToolTip(column, plainTip((toQt(name) + "\n" + toQt(value)).trimmed()));
    if (value.empty()) item->setFirstColumnSpanned(true);
    return item;
}

void Inspector::addSection(std::string_view title, std::string_view note) {
    const int gap = m_list->topLevelItemCount() > 0 ? 10 : 0;
    QTreeWidgetItem* item = addRow(title, note);
    item->setSizeHint(0, {0, rowHeight + gap});
    item->setFont(0, theme::smallFont(QFont::DemiBold));
    for (const int column : {0, 1}) {
        item->setForeground(column, theme::quietInk);
        item->setTextAlignment(column, Qt::AlignBottom | (column == 0 ? Qt::AlignLeft : Qt::AlignRight));
    }
}

void Inspector::addSiteRow(std::string_view value, const Site& site, Category category) {
    QTreeWidgetItem* item = addRow(locationOf(site.frame) + (site.inferred ? " (inferred)" : ""), value);
    QPixmap swatch(8, 8);
    swatch.fill(theme::colourOf(category));
    item->setIcon(0, swatch);
    item->setToolTip(0, plainTip(toQt(describe(site) + "\n" + std::string(nameOf(category).label))));
}

const Failure* Inspector::selectedFailure() const {
    const Analysis& analysis = m_selection.run()->analysis;
    for (const Failure& failure : analysis.failures)
        if (failure.traced && failure.traced->state.moment == m_selection.moment()) return &failure;
    const Failure* failure = m_selection.step() != nullptr ? m_selection.step()->failure : analysis.failure();
    return failure != nullptr && !failure->traced ? failure : nullptr;
}

void Inspector::reset() {
    m_list->clear();
    if (!m_selection.run()) return;
    const MomentDetails* details = m_selection.details().get();
    const Failure* failure = selectedFailure();
    if (const StepRow* step = m_selection.step()) {
        addStep(*step);
        addSamples(*step);
    }
    if (failure != nullptr) addFailure(*failure);
    if (details != nullptr && details->event != startOfRecording)
        addStack(details->history->framesOf(details->history->events().stack[details->event]));
    else if (failure != nullptr)
        addStack(failure->traceback);
    if (details != nullptr) {
        addBlocks(*details);
        addGrowth();
    }
    const auto facts = listFacts(m_selection.run()->analysis.facts);
    if (!facts.empty()) addSection("From the log");
    for (const auto& [name, value] : firstOf(facts, 60)) addRow(name, value);
}

void Inspector::addStep(const StepRow& step) {
    addSection(capitalized(m_selection.run()->analysis.facts.stepNoun) + " " + std::to_string(step.number),
               step.failure != nullptr ? step.remark() : "");
    if (step.failure == nullptr && !step.remark().empty()) addRow(capitalized(std::string(step.remark())), "");
    const bool atFailure = step.traced == nullptr && step.failure != nullptr;
    if (step.peakAllocated) addRow(atFailure ? "Allocated" : "Peak allocated", formatBytes(*step.peakAllocated));
    if (step.logged != nullptr && step.logged->seconds)
        addRow("Duration", QString::number(*step.logged->seconds, 'g', 4).toStdString() + " s");
    if (step.peakReserved) addRow(atFailure ? "Reserved" : "Peak reserved", formatBytes(*step.peakReserved));
}

void Inspector::addSamples(const StepRow& step) {
    const LoggedStep* logged = step.logged;
    if (logged == nullptr) return;
    if (logged->samples.empty()) {
        const bool inferred = logged->lengthIsInferred();
        if (logged->longest)
            addRow(inferred ? "Longest sample, inferred" : "Longest sample", formatTokens(*logged->longest));
        if (logged->longestPart) addRow(logged->longestPartName, formatTokens(*logged->longestPart));
        if (logged->meanLength) addRow("Mean length", formatTokens(*logged->meanLength));
        return;
    }
    constexpr std::size_t shown = 4;
    addSection("Samples",
               logged->samples.size() > shown ? "longest of " + formatCount(std::ssize(logged->samples)) : "");
    const Analysis& analysis = m_selection.run()->analysis;
    const std::optional<BlamedSample>& blamed = analysis.verdict.sample;
    for (const Sample& sample : firstOf(logged->samples, shown)) {
        QTreeWidgetItem* item = addRow(sample.id.empty() ? "no id" : sample.id, formatTokens(sample.tokens));
        if (blamed && analysis.failure()->step == step.number && blamed->id == sample.id &&
            blamed->tokens == sample.tokens)
            for (const int column : {0, 1}) item->setForeground(column, theme::failure);
    }
}

void Inspector::addFailure(const Failure& failure) {
    const Analysis& analysis = m_selection.run()->analysis;
    addSection(failure.figures.requested ? "Failed request" : "Failure");
    if (failure.figures.requested) addRow("Size", formatBytes(*failure.figures.requested));
    if (&failure == analysis.failure() && analysis.verdict.factoring)
        addRow("Per token", formatBytes(analysis.verdict.factoring->perToken));
    if (failure.traced && failure.traced->category != Category::Unknown)
        addRow("Category", nameOf(failure.traced->category).label);
    addRow("Phase", failure.phase.empty() ? "unknown" : failure.phase);
}

void Inspector::addStack(std::span<const Frame> stack) {
    constexpr int shown = 7;
    int count = 0;
    for (const Frame& frame : stack) {
        if (!rolesOf(frame).isUserCode() || count == shown) continue;
        if (count++ == 0) addSection("Stack", "without PyTorch's");
        QTreeWidgetItem* item = addRow(locationOf(frame), frame.scope ? "" : frame.function);
        item->setForeground(1, theme::quietInk);
        item->setToolTip(0, plainTip(toQt(frame.file + ":" + std::to_string(frame.line))));
    }
}

void Inspector::addBlocks(const MomentDetails& details) {
    if (!details.groups.empty()) addSection("Largest live blocks");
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
    if (!growing.empty()) addSection("Bytes per token", device.failures.empty() ? "at the peak" : "at the failure");
    for (const SiteUsage& usage : firstOf(growing, 5))
        addSiteRow(perTokenText(usage), {usage.site, usage.siteInferred}, usage.category);
}

} // namespace hw
