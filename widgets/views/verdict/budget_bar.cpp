#include "widgets/views/verdict/budget_bar.h"

#include "core/model/format.h"
#include "core/output/wording/names.h"
#include "widgets/controls/block_colours.h"
#include "widgets/controls/limit.h"
#include "widgets/controls/plot_view.h"
#include "widgets/controls/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>

namespace hw {
namespace {

constexpr int barTop = 4;
constexpr int barHeight = 22;
constexpr double smallestShareInLegend = 0.001; // a smaller part is less than a pixel wide

QColor colourOf(const Budget::Part& part) {
    if (part.category) return theme::colourOf(*part.category);
    using enum Budget::Use;
    switch (part.use) {
    case Allocated: return theme::bar;
    case Rounding: return theme::rounding;
    case PendingFrees: return theme::pendingFrees;
    case FreePieces: return theme::freePieces;
    case Stranded: return theme::stranded;
    case GraphPools: return theme::stranded.darker();
    case FreeSegments:
    case Cached: return theme::cached;
    case OutsideAllocator:
    case OutsideOrOther: return theme::outside;
    case OtherProcesses: return theme::otherProcesses;
    case Free:
    case NotReserved: break;
    }
    return theme::paper;
}

bool isBlamed(const Budget::Part& part, Blame::Kind kind) {
    using enum Budget::Use;
    return (kind == Blame::Kind::FreePieces &&
            (part.use == FreePieces || part.use == Stranded || part.use == Cached)) ||
           (kind == Blame::Kind::OtherProcesses && (part.use == OtherProcesses || part.use == OutsideOrOther)) ||
           (kind == Blame::Kind::Outside && part.use == OutsideAllocator);
}

} // namespace

std::vector<BudgetBar::Piece> BudgetBar::piecesOf(const Budget& budget, const Blame* blame) {
    std::vector<Piece> pieces;
    Bytes blamed;
    std::size_t allocated = 0;
    for (const Budget::Part& part : budget.parts) {
        const Bytes taken =
            blame != nullptr && part.category ? std::min(part.bytes, blame->held[*part.category]) : Bytes();
        const QColor colour = !part.isUsed()                ? QColor()
                              : blame == nullptr            ? colourOf(part)
                              : isBlamed(part, blame->kind) ? colourOfBlame(*blame)
                                                            : besideBlame(colourOf(part));
        blamed += taken;
        if (taken < part.bytes) pieces.push_back({toQt(labelOf(part)), part.bytes - taken, colour});
        if (part.category) allocated = pieces.size();
    }
    if (blame != nullptr && blamed > Bytes())
        pieces.insert(pieces.begin() + static_cast<std::ptrdiff_t>(allocated),
                      {labelOfBlame(*blame), blamed, colourOfBlame(*blame)});
    return pieces;
}

BudgetBar::BudgetBar() : m_notes(plainLabel({}, theme::smallFont(), theme::quietInk)) {
    setObjectName("budget");
    setAccessibleName("The budget of the GPU");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, barTop + barHeight + 6, 0, 0);
    layout->addWidget(m_legend);
    m_notes->setWordWrap(true);
    layout->addWidget(m_notes);
}

void BudgetBar::setBudget(const Budget& budget, const Blame* blame) {
    m_budget = budget;
    m_pieces = piecesOf(budget, blame);
    std::vector<Legend::Entry> entries;
    if (!budget.failedRequest) entries.push_back({Legend::Mark::None, {}, "At the peak:"});
    QString tip = "Categories are inferred from each block's stack and lifetime.\n";
    for (const Piece& part : m_pieces) {
        const QString text = part.label + " " + toQt(formatBytes(part.bytes, 1));
        tip += "\n" + text;
        if (!part.colour.isValid())
            entries.push_back({Legend::Mark::None, {}, text});
        else if (part.bytes / budget.used() >= smallestShareInLegend)
            entries.push_back({Legend::Mark::Square, part.colour, text});
    }
    setToolTip(plainTip(tip));
    if (budget.failedRequest)
        entries.push_back(
            {Legend::Mark::DashedBox, theme::failure, "Failed request " + toQt(formatBytes(*budget.failedRequest, 1))});
    if (const auto limit = limitOf(budget)) entries.push_back({Legend::Mark::Upright, theme::ink, limit->label});
    m_legend->setEntries(std::move(entries));
    QStringList notes;
    for (const std::string& note : notesOf(budget)) notes.append(toQt(note));
    m_notes->setText(notes.join(' '));
    m_notes->setVisible(!notes.isEmpty());
    setVisible(!budget.parts.empty());
    update();
}

void BudgetBar::showNotes(bool shown) { m_notes->setVisible(shown && noteCount() > 0); }

void BudgetBar::paintEvent(QPaintEvent* /*event*/) {
    const std::optional<Limit> limit = limitOf(m_budget);
    const double gpuSize = std::max(limit ? limit->bytes : 0, m_budget.used().real());
    // An absurd request is cut off, so that the GPU stays visible.
    const double request = std::min(m_budget.failedRequest.value_or(Bytes()).real(), 2 * gpuSize);
    const double scale = (width() - 2) / std::max({1.0, gpuSize, m_budget.used().real() + request});

    QPainter painter(this);
    painter.setPen(theme::rule);
    painter.drawRect(QRectF(0, barTop, gpuSize * scale, barHeight - 1));
    double left = 0;
    for (const Piece& part : m_pieces) {
        if (!part.colour.isValid()) continue;
        const double length = part.bytes.real() * scale;
        painter.fillRect(QRectF(left, barTop, length > 3 ? length - 1 : length, barHeight), part.colour);
        left += length;
    }
    if (request > 0) {
        const QRectF rect(left, barTop, std::max(2.0, request * scale), barHeight);
        drawFailedRequest(painter, rect);
        painter.setFont(theme::smallFont(QFont::DemiBold));
        painter.setPen(theme::failure);
        const QString label = "Failed request";
        const double space = limit ? std::min(rect.right(), limit->bytes * scale) - left : rect.width();
        if (painter.fontMetrics().horizontalAdvance(label) + 16 < space)
            painter.drawText(rect.adjusted(8, 0, 0, 0), Qt::AlignVCenter, label);
    }
    if (limit) painter.fillRect(QRectF(limit->bytes * scale, 0, 2, barHeight + 2 * barTop), theme::ink);
}

} // namespace hw
