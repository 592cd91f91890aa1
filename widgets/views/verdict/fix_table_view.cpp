#include "widgets/views/verdict/fix_table_view.h"

#include "core/model/format.h"
#include "widgets/controls/rows_model.h"
#include "widgets/controls/theme.h"

#include <QHeaderView>
#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>
#include <QTableView>
#include <QVBoxLayout>

namespace hw {
namespace {

enum FixColumn : std::uint8_t { NameOfFix, BarOfFix, FigureOfFix, ResultOfFix, CostOfFix };
constexpr int fixRowHeight = 20;

QColor colourOfFit(Fits fits) {
    return fits == Fits::Yes ? theme::healthy : fits == Fits::No ? theme::failure : theme::quietInk;
}

} // namespace

class FixTableView::Bars final : public QStyledItemDelegate {
public:
    Bars(const FixTable& fixes, QObject* parent) : QStyledItemDelegate(parent), m_fixes(fixes) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        QStyledItemDelegate::paint(painter, option, index);
        const double available = m_fixes.available.value_or(Bytes()).real();
        double most = std::max(1.0, available * 1.05);
        for (const FixTable::Row& row : m_fixes.rows) most = std::max(most, row.needed.value_or(Bytes()).real());
        // A need far over the limit is cut off, so that the fixes can be told apart.
        if (available > 0) most = std::min(most, 2 * available);
        const QRectF space(option.rect.left() + 3, option.rect.center().y() - 5, option.rect.width() - 6, 12);
        const FixTable::Row& row = m_fixes.rows[static_cast<std::size_t>(index.row())];
        painter->save();
        if (row.needed) {
            const QRectF bar(space.topLeft(),
                             QSizeF(space.width() * std::min(1.0, row.needed->real() / most), space.height()));
            painter->fillRect(bar, theme::tinted(colourOfFit(row.fits), 0.5));
            if (row.needed->real() > most)
                painter->fillRect(QRectF(bar.right() - 10, bar.top(), 3, bar.height()), theme::paper);
        }
        if (available > 0) {
            const int x = qRound(space.left() + space.width() * available / most);
            painter->setPen(QPen(theme::ink, 1, Qt::DotLine));
            painter->drawLine(x, option.rect.top(), x, option.rect.bottom());
        }
        painter->restore();
    }

private:
    const FixTable& m_fixes;
};

FixTableView::FixTableView()
    : m_model(new RowsModel({"Fix"}, std::bind_front(&FixTableView::cell, this), this)),
      m_view(tableOf(*m_model, "Fixes", 0)) {
    setObjectName("fixes");
    m_view->setFont(theme::font());
    m_view->setMinimumHeight(0);
    m_view->setSelectionMode(QAbstractItemView::SingleSelection);
    m_view->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_view->setItemDelegateForColumn(BarOfFix, new Bars(m_fixes, this));
    m_view->verticalHeader()->setDefaultSectionSize(fixRowHeight);
    m_view->horizontalHeader()->setFixedHeight(fixRowHeight);
    m_view->horizontalHeader()->setSectionsClickable(false);
    m_view->viewport()->setCursor(Qt::PointingHandCursor);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_view);
    connect(m_view->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& added) {
                if (!added.isEmpty() && !m_pointing)
                    emit chosen(m_fixes.rows[static_cast<std::size_t>(added.front().top())].advice);
            });
}

void FixTableView::setFixes(FixTable fixes, std::vector<std::string> sentences, std::size_t mostRows) {
    const QScopedValueRollback pointing(m_pointing, true);
    m_fixes = std::move(fixes);
    m_sentences = std::move(sentences);
    m_model->setTitles(
        {toQt(m_fixes.title),
         m_fixes.available ? toQt("Needs, of " + formatBytes(*m_fixes.available, 1) + " available") : "Memory needed",
         ">", "", "Cost"});
    m_model->setRowCount(m_fixes.rows.size());
    m_view->clearSpans();
    for (int row = 0; row < m_model->rowCount(); ++row)
        if (!m_fixes.rows[static_cast<std::size_t>(row)].needed) m_view->setSpan(row, NameOfFix, 1, ResultOfFix);
    m_shownRows = static_cast<int>(std::min(mostRows, m_fixes.rows.size()));
    setHidden(m_fixes.rows.empty());
    fitColumns();
}

void FixTableView::pointAt(std::optional<std::size_t> advice) {
    const QScopedValueRollback pointing(m_pointing, true);
    const auto row = std::ranges::find(m_fixes.rows, advice, &FixTable::Row::advice);
    advice&& row != m_fixes.rows.end() ? m_view->selectRow(static_cast<int>(row - m_fixes.rows.begin()))
                                       : m_view->clearSelection();
}

QVariant FixTableView::cell(std::size_t row, int column, int role) const {
    if (row >= m_fixes.rows.size()) return {};
    const FixTable::Row& fix = m_fixes.rows[row];
    if (role == Qt::ToolTipRole) return toQt(fix.advice ? m_sentences[*fix.advice] : "The run without any change");
    if (role == Qt::ForegroundRole)
        return column == FigureOfFix || column == ResultOfFix ? colourOfFit(fix.fits)
               : column == CostOfFix || !fix.advice           ? theme::quietInk
                                                              : theme::ink;
    if (role != Qt::DisplayRole || column == BarOfFix) return {};
    return toQt(column == NameOfFix     ? fix.name
                : column == FigureOfFix ? fix.figure
                : column == ResultOfFix ? fix.result
                                        : fix.cost);
}

void FixTableView::fitColumns() {
    const auto widthOf = [this](std::string FixTable::Row::* text) {
        int widest = 0;
        for (const FixTable::Row& row : m_fixes.rows)
            widest = std::max(widest, m_view->fontMetrics().horizontalAdvance(toQt(row.*text)));
        return widest + 12;
    };
    m_view->horizontalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    m_view->horizontalHeader()->setMinimumSectionSize(4);
    m_view->horizontalHeader()->setSectionResizeMode(NameOfFix, QHeaderView::Stretch);
    m_view->setColumnWidth(BarOfFix, std::clamp(width() / 4, 178, 240));
    m_view->setColumnWidth(FigureOfFix, widthOf(&FixTable::Row::figure));
    m_view->setColumnWidth(ResultOfFix, widthOf(&FixTable::Row::result));
    m_view->setColumnWidth(CostOfFix, std::clamp(widthOf(&FixTable::Row::cost), 60, std::max(60, width() / 5)));
    // Where all rows are shown, a long name takes a second line instead of being cut.
    const bool wraps = m_shownRows == m_model->rowCount();
    m_view->setWordWrap(wraps);
    int nameWidth = width() - 12;
    for (const int column : {BarOfFix, FigureOfFix, ResultOfFix, CostOfFix}) nameWidth -= m_view->columnWidth(column);
    int height = fixRowHeight + 2;
    for (int row = 0; row < m_model->rowCount(); ++row) {
        const FixTable::Row& fix = m_fixes.rows[static_cast<std::size_t>(row)];
        const auto heightOf = [this](const std::string& text, int space) {
            return m_view->fontMetrics()
                       .boundingRect(0, 0, std::max(80, space), 0, Qt::TextWordWrap, toQt(text))
                       .height() +
                   3;
        };
        const int spanned = fix.needed ? 0 : m_view->columnWidth(BarOfFix) + m_view->columnWidth(FigureOfFix);
        const int wanted =
            std::max(heightOf(fix.name, nameWidth + spanned), heightOf(fix.cost, m_view->columnWidth(CostOfFix) - 8));
        m_view->setRowHeight(row, wraps ? std::max(fixRowHeight, wanted) : fixRowHeight);
        if (row < m_shownRows) height += m_view->rowHeight(row);
    }
    setFixedHeight(height);
}

void FixTableView::resizeEvent(QResizeEvent* /*event*/) {
    if (!m_fixes.rows.empty()) fitColumns();
}

} // namespace hw
