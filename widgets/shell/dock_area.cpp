#include "widgets/shell/dock_area.h"

#include <QApplication>
#include <QLayout>
#include <QScopedValueRollback>
#include <QSettings>

namespace hw {

DockArea::DockArea(Selection& selection) : m_selection(selection) {
    setWindowFlags(Qt::Widget);
    setProperty("role", "docks");
    setDockOptions(AllowNestedDocks | AllowTabbedDocks);
    setContextMenuPolicy(Qt::NoContextMenu);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    setMinimumSize(400, 320);
    for (QTimer* timer : {&m_refresh, &m_remember}) timer->setSingleShot(true);
    connect(&m_refresh, &QTimer::timeout, this, &DockArea::refresh);
    connect(&m_remember, &QTimer::timeout, this, &DockArea::remember);
    for (const ViewKind& kind : viewKinds()) addDock(kind);

    connect(&selection, &Selection::runChanged, this, &DockArea::followRun);
    connect(&selection, &Selection::stepsChanged, this, [this] {
        // After its first steps, a run that grows gets no new views.
        constexpr std::size_t firstSteps = 100;
        if (m_selection.steps().size() < firstSteps || !m_contents->steps) followRun();
    });
    connect(&selection, &Selection::viewWanted, this, &DockArea::bringUp);
    connect(&selection, &Selection::blockChanged, this, &DockArea::showInspector);
    connect(&selection, &Selection::collecting, this, [this](ViewState& state) {
        QStringList keys = m_wantedTabs;
        for (const Dock* each : m_docks)
            if (each->isInFront()) keys.append(each->objectName());
        state.options["tabs"] = keys.join(' ').toStdString();
    });
}

DockArea::~DockArea() {
    // They say that they have changed as they are hidden, and the timers are gone by then.
    for (Dock* each : m_docks) each->disconnect(this);
}

void DockArea::addDock(const ViewKind& kind) {
    Dock* added = m_docks.emplace_back(new Dock(kind, m_selection, this));
    const auto moved = [this] {
        if (m_arranging) return;
        m_isUsersOwn = true;
        m_remember.start();
        m_refresh.start();
    };
    connect(added, &Dock::changed, this, [this, added, moved] {
        if (added->isFloating() && added->isVisible()) moved();
        m_refresh.start();
    });
    connect(added, &QDockWidget::dockLocationChanged, this, moved);
    connect(added, &QDockWidget::topLevelChanged, this, moved);
    connect(added, &Dock::tabChosen, this, [this](const Dock* chosen) { bringUp(chosen->objectName()); });
    connect(added, &Dock::maximizeWanted, this, [this, added] { toggleMaximized(added); });
    connect(added, &Dock::closeWanted, this, [this, added] { closeView(added); });
    connect(added, &Dock::menuWanted, this, [this, added](QPoint position) { showMenu(*added, position); });
}

Dock* DockArea::dock(const QString& key) const {
    const auto found = std::ranges::find(m_docks, key, &Dock::objectName);
    return found == m_docks.end() ? nullptr : *found;
}

Dock* DockArea::current() const {
    Dock* best = std::ranges::max(m_docks, {}, [](const Dock* each) {
        return std::tuple(each->isInFront(), each->isAncestorOf(QApplication::focusWidget()),
                          each->width() * each->height());
    });
    return best->isInFront() ? best : nullptr;
}

std::vector<Dock*> DockArea::groupOf(Dock& dock) const {
    const QList<QDockWidget*> others = dock.isFloating() ? QList<QDockWidget*>() : tabifiedDockWidgets(&dock);
    std::vector<Dock*> group;
    for (Dock* each : m_docks)
        if (each == &dock || (others.contains(each) && !each->isHidden() && !each->isFloating())) group.push_back(each);
    return group;
}

void DockArea::followRun() {
    const Selection* other = m_selection.otherRun();
    RunContents contents =
        contentsOf(*m_selection.run(), other != nullptr ? other->run().get() : nullptr, m_selection.steps());
    if (const Study* study = m_selection.runs().study()) {
        // The layout stays as it is while the user goes from run to run.
        contents.manyRuns = true;
        contents.steps =
            std::ranges::any_of(study->table.rows, [](const RunTable::Row& row) { return row.peaks.size() > 1; });
        if (contents.blocks) contents.shape = RunShape::ManySteps;
    }
    m_arranged = m_arranged && contents == m_contents;
    m_contents = contents;
    m_default.shape = contents.shape;
    m_default.leading.clear();
    if (contents.manyRuns || contents.causeInTimeline)
        m_default.leading.emplace_back(contents.manyRuns ? "runs" : "timeline");
    if (contents.causeInSegments) m_default.leading.emplace_back("segments");
    // The first three are how the earliest workspaces name their tabs.
    for (const char* option : {"top", "middle", "side", "tabs"})
        m_wantedTabs += m_selection.takeOption(option).split(' ', Qt::SkipEmptyParts);
    arrange();
}

void DockArea::setLow(bool low) {
    if (std::exchange(m_default.low, low) == low) return;
    m_arranged = false;
    arrange();
}

QString DockArea::settingsGroup() const { return QString("layouts-%1/%2/").arg(layoutVersion).arg(m_default.name()); }

void DockArea::arrange() {
    if (!isVisible() || !m_contents) return; // until it has its size
    if (!std::exchange(m_arranged, true)) {
        restoreSize();
        const QScopedValueRollback arranging(m_arranging, true);
        m_remember.stop();
        m_default.place(*this, m_docks);
        const QSettings settings;
        // Qt takes a state that is cut off for a whole one.
        const QByteArray state = settings.value(settingsGroup() + "docks").toByteArray();
        m_isUsersOwn = !state.isEmpty() && settings.value(settingsGroup() + "checksum").toInt() == qChecksum(state) &&
                       restoreState(state, layoutVersion);
        m_closed = m_isUsersOwn ? settings.value(settingsGroup() + "closed").toStringList() : QStringList();
        for (Dock* each : m_docks)
            each->setVisible(*m_contents.*each->kind().needs && !m_closed.contains(each->objectName()));
        layout()->activate();
        if (!m_isUsersOwn) {
            m_default.chooseTabs(m_docks);
            m_default.shareSpace(*this, m_docks);
        }
    }
    for (const QString& key : std::exchange(m_wantedTabs, {}))
        if (Dock* wanted = dock(key); wanted != nullptr && !wanted->isHidden()) wanted->bringToFront();
    refresh();
}

void DockArea::refresh() {
    layout()->activate();
    for (Dock* each : m_docks) each->joinTabs(groupOf(*each));
}

void DockArea::remember() {
    m_isUsersOwn = true;
    QSettings settings;
    const QByteArray state = m_unmaximized.isEmpty() ? saveState(layoutVersion) : m_unmaximized;
    settings.setValue(settingsGroup() + "docks", state);
    settings.setValue(settingsGroup() + "checksum", qChecksum(state));
    settings.setValue(settingsGroup() + "closed", m_closed);
}

void DockArea::resetLayout() {
    QSettings().remove(settingsGroup());
    m_arranged = false;
    arrange();
}

bool DockArea::event(QEvent* event) {
    const bool handled = QMainWindow::event(event);
    if (event->type() == QEvent::Show) arrange();
    if (event->type() == QEvent::Resize && m_arranged && !m_isUsersOwn && m_unmaximized.isEmpty())
        m_default.shareSpace(*this, m_docks);
    // Qt accepts a release only where it ends the drag of a border between docks.
    if (event->type() == QEvent::MouseButtonRelease && event->isAccepted()) remember();
    return handled;
}

} // namespace hw
