#include "widgets/views/changes/changes_panel.h"

#include "core/model/format.h"
#include "widgets/controls/theme.h"

namespace hw {
namespace {

template <class T, class Format> std::string fromTo(const Difference<T>& change, Format format) {
    return (change.base ? format(*change.base) : "?") + " → " + (change.head ? format(*change.head) : "?");
}

std::string shortSize(Bytes bytes) { return formatBytes(bytes, 1); }

} // namespace

ChangesPanel::ChangesPanel(Selection& selection)
    : Panel("Changes"), m_list(new FactList("What differs from A to B", 140)) {
    addBody(m_list);
    setFocusProxy(m_list);
    connect(&selection, &Selection::runChanged, this, [this, &selection] {
        m_list->startOver();
        if (selection.comparison() != nullptr)
            reset(selection);
        else
            m_list->addRow("Drop a second run on the window to compare.", "");
    });
}

void ChangesPanel::reset(Selection& selection) {
    const Comparison& comparison = *selection.comparison();
    // The lines may have moved, so each run gets its own words.
    const auto linkToBlocks = [&](QTreeWidgetItem* row, const Both<QString>& words) {
        m_list->link(row, [&selection, words] {
            selection.setOption(searchOption, words.base);
            selection.otherRun()->setOption(searchOption, words.head);
            emit selection.viewWanted("segments");
        });
    };
    m_list->addSection("The runs", "A → B");
    const auto addIfKnown = [this](std::string_view name, const auto& change, auto format) {
        if (change.base || change.head) m_list->addRow(name, fromTo(change, format));
    };
    addIfKnown("Peak allocated", comparison.peakAllocated, shortSize);
    addIfKnown("Peak reserved", comparison.peakReserved, shortSize);
    addIfKnown("Step time", comparison.stepSeconds, formatSeconds);
    addIfKnown("Retries", comparison.retries, formatCount);

    m_list->addSection("Settings", comparison.settings.empty() ? "none is seen to differ" : "");
    for (const SettingChange& change : comparison.settings)
        m_list->addRow(change.name, fromTo(change.value, [](const std::string& value) { return value; }));
    for (const FigureChange& change : comparison.figures)
        m_list->addRow(change.name.substr(0, change.name.rfind("_bytes")),
                       fromTo(change.value, [&](double value) { return formatFigure(change.name, value); }));

    const auto matters = [&](Bytes delta) {
        return std::abs(delta.real()) * 2000 > comparison.peakAllocated.base.value_or(Bytes()).real();
    };
    std::vector<SiteChange> sites = comparison.sites;
    std::erase_if(sites, [&](const SiteChange& change) { return !matters(change.delta()); });
    std::ranges::stable_sort(sites, std::greater(),
                             [](const SiteChange& change) { return std::abs(change.delta().real()); });
    if (isStatic()) sites.resize(std::min<std::size_t>(sites.size(), 8));
    if (!comparison.sites.empty()) m_list->addSection("Sites", sites.empty() ? "none differs" : "at each run's peak");
    for (const SiteChange& change : sites) {
        QTreeWidgetItem* item = m_list->addFrameRow(change.frame(), locationOf(change.frame()),
                                                    formatChange(change.delta()) + (change.site.base ? "" : ", new"));
        linkToBlocks(item,
                     {toQt(locationOf(change.site.base.value_or(change.frame()))), toQt(locationOf(change.frame()))});
        item->setIcon(0, swatchOf(theme::colourOf(change.category)));
        item->setToolTip(1, plainTip(toQt(describe(change.frame()) + "\n" + formatBytes(change.bytes.base) + " → " +
                                          formatBytes(change.bytes.head))));
    }
    if (std::ranges::any_of(comparison.categories, matters, &CategoryChange::delta)) m_list->addSection("Categories");
    for (const CategoryChange& change : comparison.categories)
        if (matters(change.delta())) {
            const std::string_view label = nameOf(change.category).label;
            QTreeWidgetItem* item = m_list->addRow(label, formatChange(change.delta()));
            item->setIcon(0, swatchOf(theme::colourOf(change.category)));
            linkToBlocks(item, {toQt(label), toQt(label)});
        }

    if (std::ranges::any_of(comparison.phases,
                            [](const PhaseChange& change) { return change.seconds.base || change.seconds.head; }))
        m_list->addSection("Time by phase");
    for (const PhaseChange& change : comparison.phases) addIfKnown(change.name, change.seconds, formatSeconds);
}

} // namespace hw
