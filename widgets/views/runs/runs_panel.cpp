#include "widgets/views/runs/runs_panel.h"

#include "widgets/controls/block_colours.h"
#include "widgets/controls/rows_model.h"
#include "widgets/controls/theme.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QLabel>
#include <QTableView>

namespace hw {
namespace {

enum RunsColumn : std::uint8_t { MarkOfA, MarkOfB, NameOfRun, StateOfRun };

} // namespace

RunsPanel::RunsPanel(Selection& selection)
    : Panel("Runs"),
      m_selection(selection),
      m_summary(paragraph({}, theme::font(13, QFont::DemiBold))),
      m_model(new RowsModel({"A"}, std::bind_front(&RunsPanel::cell, this), this)),
      m_view(tableOf(*m_model, "Runs", 0)) {
    m_summary->setObjectName("runs.summary");
    m_view->setSelectionMode(QAbstractItemView::SingleSelection);
    m_view->setTextElideMode(Qt::ElideMiddle);
    m_view->installEventFilter(this);
    m_view->viewport()->installEventFilter(this);
    addBody(m_summary, 0);
    addBody(m_view);
    setFocusProxy(m_view);
    connect(&selection, &Selection::runChanged, this, &RunsPanel::reset);
}

void RunsPanel::reset() {
    const Study* study = m_selection.runs().study();
    m_cells.clear();
    QStringList titles{"A", "B"};
    if (study != nullptr) {
        for (const std::string& title : study->titles()) titles.append(toQt(title));
        for (std::size_t run = 0; run < study->runs.size(); ++run) m_cells.push_back(study->cellsOf(run));
    }
    m_summary->setText(study != nullptr ? toQt(study->summary()) : "Drop three runs or more, or a folder of runs.");
    m_summary->setHidden(m_summary->text().isEmpty());
    setNote(study != nullptr ? "Click a run to show it, or drag it onto another to compare them" : "");
    m_model->setTitles(titles + QStringList{""}); // which takes the spare width
    m_model->setRowCount(m_cells.size());
    m_view->horizontalHeader()->setSectionResizeMode(QHeaderView::Interactive);
    m_view->resizeColumnsToContents();
    constexpr int widest = 260;
    for (int column = NameOfRun; column < titles.size(); ++column)
        m_view->setColumnWidth(column, std::min(widest, m_view->columnWidth(column) + 14));
    m_view->horizontalHeader()->setSectionResizeMode(static_cast<int>(titles.size()), QHeaderView::Stretch);
    if (study != nullptr) m_view->selectRow(static_cast<int>(m_selection.runs().shown().a));
}

QVariant RunsPanel::cell(std::size_t row, int column, int role) const {
    const Study* study = m_selection.runs().study();
    if (study == nullptr || row >= std::min(m_cells.size(), study->runs.size())) return {};
    const RunList::Pair shown = m_selection.runs().shown();
    const Analysis& analysis = study->runs[row]->analysis;
    if (role == Qt::DecorationRole && column == NameOfRun) return swatchOf(colourOfRank(row));
    if (role == Qt::ForegroundRole && column == StateOfRun)
        return analysis.failure() != nullptr                                  ? theme::failure
               : analysis.isAtRisk() || analysis.verdict.cause != cause::none ? theme::warning
                                                                              : theme::healthy;
    if (role == Qt::ToolTipRole && column < NameOfRun)
        return column == MarkOfA ? "Show this run" : "Compare with this run";
    if (role != Qt::DisplayRole || column >= NameOfRun + std::ssize(m_cells[row])) return {};
    if (column < NameOfRun) return row == (column == MarkOfA ? shown.a : shown.b) ? "●" : "○";
    return toQt(m_cells[row][static_cast<std::size_t>(column - NameOfRun)]);
}

void RunsPanel::makeA(std::size_t row) {
    const RunList::Pair shown = m_selection.runs().shown();
    if (row != shown.a) choose({row, row == shown.b ? std::optional(shown.a) : shown.b});
}

void RunsPanel::toggleB(std::size_t row) {
    const RunList::Pair shown = m_selection.runs().shown();
    if (row != shown.a) choose({shown.a, row == shown.b ? std::nullopt : std::optional(row)});
}

/// The views are laid out anew by it, and this one is still handling its event.
void RunsPanel::choose(RunList::Pair wanted) {
    QMetaObject::invokeMethod(this, [this, wanted] { emit m_selection.runs().chosen(wanted); }, Qt::QueuedConnection);
}

bool RunsPanel::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::KeyPress && m_view->currentIndex().isValid()) {
        const int key = static_cast<QKeyEvent*>(event)->key();
        const auto row = static_cast<std::size_t>(m_view->currentIndex().row());
        if (key == Qt::Key_Return || key == Qt::Key_A) return makeA(row), true;
        if (key == Qt::Key_B) return toggleB(row), true;
    }
    const bool isPress = event->type() == QEvent::MouseButtonPress;
    if (watched == m_view->viewport() && (isPress || event->type() == QEvent::MouseButtonRelease)) {
        const auto& mouse = *static_cast<QMouseEvent*>(event);
        const QModelIndex index = m_view->indexAt(mouse.position().toPoint());
        const int from = std::exchange(m_pressedRow, isPress && mouse.button() == Qt::LeftButton ? index.row() : -1);
        const auto row = static_cast<std::size_t>(index.row());
        if (isPress || from < 0 || !index.isValid()) return false;
        if (from != index.row())
            choose({static_cast<std::size_t>(from), row});
        else
            index.column() == MarkOfB ? toggleB(row) : makeA(row);
    }
    return Panel::eventFilter(watched, event);
}

} // namespace hw
