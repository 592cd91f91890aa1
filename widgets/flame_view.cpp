#include "widgets/flame_view.h"

#include "core/model/format.h"
#include "widgets/theme.h"

#include <QPainter>

namespace hw {
namespace {

/// "25.71 GiB = 18 × 1.43 GiB" where the blocks are alike.
std::string sizeOf(const Flame::Node& node) {
    if (node.blocks < 2 || !node.blockSize) return formatBytes(node.bytes);
    return formatBytes(node.bytes) + " = " + formatCount(static_cast<std::int64_t>(node.blocks)) + " × " +
           formatBytes(*node.blockSize);
}

/// The longest label that fits. Half the frames are called `forward`, so the place matters more than the name.
QString labelOf(const Flame::Node& node, const QFontMetrics& metrics, double width) {
    const QString place = (node.inferred ? "≈ " : "") + toQt(locationOf(node.frame));
    const QString size = toQt(sizeOf(node));
    const QString name = node.frame.file.empty() ? place : toQt(node.frame.function) + "  " + place;
    const QString total = toQt(formatBytes(node.bytes));
    const QString full = name + (node.inferred ? " (inferred)" : "") + "  ·  " + size;
    for (const QString& label : {full, place + "  ·  " + size, place + "  ·  " + total, place})
        if (metrics.horizontalAdvance(label) <= width) return label;
    const QString line = node.frame.line > 0 ? "…:" + QString::number(node.frame.line) : "…";
    const QString stem = node.frame.line > 0 ? place.left(place.lastIndexOf(':')) : place;
    constexpr qsizetype fewestLetters = 4;
    for (qsizetype letters = std::min<qsizetype>(stem.size(), 80); letters >= fewestLetters; --letters)
        if (metrics.horizontalAdvance(stem.left(letters) + line) <= width) return stem.left(letters) + line;
    return {};
}

/// A light fill for the text, over a stripe in which each category has its share.
void drawBox(QPainter& painter, const QRectF& rect, const Flame::Node& node) {
    constexpr double stripe = 3;
    const Category main = node.categories.largest();
    painter.fillRect(rect, node.categories[main] / node.bytes >= 0.8 ? theme::tinted(theme::colourOf(main), 0.55)
                                                                     : theme::band);
    double left = rect.left();
    for (const CategoryName& each : categories) {
        const double width = rect.width() * (node.categories[each.category] / node.bytes);
        if (width >= 0.5)
            painter.fillRect(QRectF(left, rect.bottom() - stripe, width, stripe), theme::colourOf(each.category));
        left += width;
    }
}

} // namespace

FlameView::FlameView(Selection& selection) : PlotView("Flame", {}), m_selection(selection) {
    connect(&selection, &Selection::detailsChanged, this, &FlameView::reset);
}

void FlameView::reset() {
    m_details = m_selection.details();
    m_focus = 0;
    m_boxes.clear();
    setNote(m_details ? m_selection.describeMoment() : QString());
    setPlaceholder(!m_details                          ? m_selection.whyNoDetails()
                   : flame().nodes.front().blocks == 0 ? "Nothing is allocated at this moment."
                                                       : "");
    redraw();
}

void FlameView::prepare() { m_boxes = layoutFlame(flame(), m_focus, area().width(), area().height()); }

void FlameView::draw(QPainter& painter) const {
    constexpr double padding = 5;
    painter.setPen(theme::ink);
    for (const FlameBox& each : m_boxes) {
        const Flame::Node& node = flame().nodes[each.node];
        const QRectF rect = toRect(each.box, area().topLeft()).adjusted(0, 0, each.box.width > 3 ? -1 : 0, -1);
        drawBox(painter, rect, node);
        const QString back = each.node == m_focus && m_focus != 0 ? "‹  " : "";
        painter.drawText(rect.adjusted(padding, 0, 0, -2), Qt::AlignVCenter,
                         back + labelOf(node, painter.fontMetrics(), rect.width() - 2 * padding));
    }
}

const FlameBox* FlameView::boxAt(QPointF position) const {
    const auto found = std::ranges::find_if(
        m_boxes, [&](const FlameBox& each) { return each.box.contains(position.x(), position.y()); });
    return found == m_boxes.end() ? nullptr : &*found;
}

void FlameView::clickAt(QPointF position) {
    const FlameBox* box = boxAt(position);
    m_focus = box == nullptr || box->node == m_focus ? 0 : box->node;
    redraw();
}

QString FlameView::describeAt(QPointF position) const {
    const FlameBox* box = boxAt(position);
    if (box == nullptr) return {};
    const Flame::Node& node = flame().nodes[box->node];
    std::string text = node.frame.function;
    if (!node.frame.file.empty())
        text += "\n" + node.frame.file + (node.frame.line > 0 ? ":" + std::to_string(node.frame.line) : "");
    if (node.inferred) text += "\nInferred: the backward pass made these blocks for this call";
    text += "\n" + formatBytes(node.bytes) + " in " + counted(node.blocks, "block") + ", " +
            formatShare(node.bytes / flame().nodes.front().bytes) + " of all";
    for (const CategoryName& each : categories)
        if (node.categories[each.category] > Bytes())
            text += "\n    " + std::string(each.label) + ": " + formatBytes(node.categories[each.category]);
    return toQt(text);
}

} // namespace hw
