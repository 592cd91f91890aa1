#include "widgets/controls/rows_model.h"

#include "widgets/controls/theme.h"

#include <QAction>
#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QTableView>

namespace hw {

void RowsModel::setTitles(QStringList titles) {
    beginResetModel();
    m_titles = std::move(titles);
    m_rows = 0;
    endResetModel();
}

void RowsModel::setRowCount(std::size_t count) {
    beginResetModel();
    m_rows = static_cast<int>(std::min<std::size_t>(count, INT_MAX));
    endResetModel();
}

void RowsModel::growTo(std::size_t rows) {
    const auto count = static_cast<int>(std::min<std::size_t>(rows, INT_MAX));
    if (m_rows > 0) emit dataChanged(index(m_rows - 1, 0), index(m_rows - 1, columnCount() - 1));
    if (count <= m_rows) return;
    beginInsertRows({}, m_rows, count - 1);
    m_rows = count;
    endInsertRows();
}

QVariant RowsModel::data(const QModelIndex& index, int role) const {
    if (role == Qt::TextAlignmentRole) return headerData(index.column(), Qt::Horizontal, role);
    const auto row = static_cast<std::size_t>(index.row());
    QVariant value = m_cell(row, index.column(), role);
    if (role != Qt::ToolTipRole) return value;
    return plainTip((value.isValid() ? value : m_cell(row, index.column(), Qt::DisplayRole)).toString());
}

QVariant RowsModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal) return {};
    if (role == Qt::TextAlignmentRole)
        return (Qt::AlignVCenter | (m_titles[section].endsWith('>') ? Qt::AlignRight : Qt::AlignLeft)).toInt();
    return role == Qt::DisplayRole ? QString(m_titles[section]).remove('>') : QVariant();
}

QString textOf(const QAbstractItemModel& model, int first, int limit) {
    QStringList lines;
    for (int row = first; row < limit; ++row) {
        QStringList cells;
        for (int column = 0; column < model.columnCount(); ++column)
            cells.append(model.index(row, column).data().toString());
        lines.append(cells.join('\t'));
    }
    return lines.join('\n');
}

QTableView* tableOf(RowsModel& model, const QString& name, int wideColumn) {
    auto* view = new QTableView;
    view->setModel(&model);
    view->setProperty("role", "plain");
    view->setAccessibleName(name);
    view->setFont(theme::smallFont());
    view->setShowGrid(false);
    view->setWordWrap(false);
    view->setTabKeyNavigation(false);
    view->setSelectionBehavior(QAbstractItemView::SelectRows);
    view->setSelectionMode(QAbstractItemView::ContiguousSelection);
    view->setMinimumHeight(60);
    view->verticalHeader()->hide();
    view->verticalHeader()->setMinimumSectionSize(16);
    view->verticalHeader()->setDefaultSectionSize(19);
    view->horizontalHeader()->setFont(theme::smallFont());
    view->horizontalHeader()->setHighlightSections(false);
    view->horizontalHeader()->setSectionResizeMode(wideColumn, QHeaderView::Stretch);
    QAction* copy = view->addAction("&Copy", QKeySequence::Copy, view, [view] {
        for (const QItemSelectionRange& range : view->selectionModel()->selection())
            QApplication::clipboard()->setText(textOf(*view->model(), range.top(), range.bottom() + 1));
    });
    copy->setShortcutContext(Qt::WidgetShortcut);
    view->setContextMenuPolicy(Qt::ActionsContextMenu);
    return view;
}

} // namespace hw
