#include "core/model/format.h"
#include "core/output/wording/model.h"
#include "widgets/controls/block_colours.h"
#include "widgets/controls/theme.h"
#include "widgets/views/flame/flame_view.h"

#include <QPainter>

namespace hw {
namespace {

/// "25.71 GiB = 18 × 1.43 GiB" where the blocks are alike.
std::string sizeOf(const Flame::Node& node) {
    if (node.blocks < 2 || !node.blockSize) return formatBytes(node.bytes);
    return formatBytes(node.bytes) + " = " + formatCount(static_cast<std::int64_t>(node.blocks)) + " × " +
           formatBytes(*node.blockSize);
}

/// Half the frames are called `forward`, so these are named for the part of the model that they run. Empty for others.
QString moduleOf(const Flame::Node& node) {
    if (node.frame.file.empty() || (!node.frame.function.ends_with("forward") && node.frame.function != "__call__"))
        return {};
    const std::optional<ModelPart> part = node.part();
    if (part && part != ModelPart::Other && part != ModelPart::RestOfLayer)
        return toQt(capitalized(std::string(labelOf(*part))));
    if (node.inLayers == Bytes()) return {};
    return node.inLayers.real() >= 0.99 * (node.base + node.head).real() ? "Layers" : "Model";
}

/// The longest label that fits.
QString labelOfNode(const Flame::Node& node, bool isDifference, const QFontMetrics& metrics, double width) {
    const QString place = (node.inferred ? "≈ " : "") + toQt(locationOf(node.frame));
    const QString total = !isDifference            ? toQt(formatBytes(node.bytes))
                          : node.head == node.base ? "the same"
                                                   : toQt(formatChange(node.head - node.base));
    const QString size = isDifference ? total : toQt(sizeOf(node));
    const QString module = moduleOf(node);
    const QString name =
        node.frame.file.empty() ? place : (module.isEmpty() ? toQt(node.frame.function) : module) + "  " + place;
    const QString full = name + (node.inferred ? " (inferred)" : "") + "  ·  " + size;
    const QString brief = module.isEmpty() ? place : module;
    for (const QString& label : {full, name + "  ·  " + total, brief + "  ·  " + size, brief + "  ·  " + total, brief})
        if (metrics.horizontalAdvance(label) <= width) return label;
    if (!module.isEmpty()) return metrics.elidedText(module, Qt::ElideRight, static_cast<int>(width));
    const QString line = node.frame.line > 0 ? "…:" + QString::number(node.frame.line) : "…";
    const QString stem = node.frame.line > 0 ? place.left(place.lastIndexOf(':')) : place;
    constexpr qsizetype fewestLetters = 4;
    const QString cut = metrics.elidedText(stem.left(80) + "……", Qt::ElideRight,
                                           static_cast<int>(width) - metrics.horizontalAdvance(line.mid(1)));
    const qsizetype letters = std::min(cut.size() - 1, stem.size());
    if (letters >= fewestLetters) return stem.left(letters) + line;
    return {};
}

/// A light fill for the text, over a stripe in which each category has its share.
void drawBox(QPainter& painter, const QRectF& rect, const Flame::Node& node) {
    constexpr double stripe = 3;
    const Category main = node.categories.largest();
    const QColor colour = node.part() ? colourOfPart(*node.part()) : theme::colourOf(main);
    painter.fillRect(rect, node.categories[main] / node.bytes >= 0.8 ? theme::tinted(colour, 0.6) : theme::band);
    double left = rect.left();
    for (const CategoryName& each : categories) {
        const double width = rect.width() * (node.categories[each.category] / node.bytes);
        if (width >= 0.5)
            painter.fillRect(QRectF(left, rect.bottom() - stripe, width, stripe), theme::colourOf(each.category));
        left += width;
    }
}

void drawBlamed(QPainter& painter, const QRectF& rect, const Flame::Node& node, const Blame& blame) {
    constexpr double stripe = 3;
    painter.fillRect(rect, theme::band);
    const QRectF blamed(rect.topLeft(), QSizeF(rect.width() * (node.blamed / node.bytes), rect.height()));
    if (blamed.width() < 0.5) return;
    painter.fillRect(blamed, theme::tinted(colourOfBlame(blame), 0.55));
    painter.fillRect(blamed.adjusted(0, blamed.height() - stripe, 0, 0), colourOfBlame(blame));
}

void drawDifference(QPainter& painter, const QRectF& rect, const Flame::Node& node) {
    const double share = (node.head - node.base) / node.bytes;
    painter.fillRect(rect, std::abs(share) < 0.01 ? theme::band
                                                  : theme::tinted(share > 0 ? theme::warning : theme::otherRun,
                                                                  0.85 - 0.42 * std::abs(share)));
}

} // namespace

QString FlameView::labelOfBox(const FlameBox& box, double width) const {
    return labelOfNode(flame().nodes[box.node], flame().isDifference, QFontMetrics(theme::smallFont()), width);
}

void FlameView::draw(QPainter& painter) const {
    constexpr double padding = 5;
    const Blame* blame = selection().lookup().shownBlame();
    for (const FlameBox& each : m_boxes) {
        const Flame::Node& node = flame().nodes[each.node];
        const QRectF rect = toRect(each.box, area().topLeft()).adjusted(0, 0, each.box.width > 3 ? -1 : 0, -1);
        painter.setOpacity(!m_dims || node.lit > Bytes() ? 1 : 0.3);
        if (flame().isDifference)
            drawDifference(painter, rect, node);
        else
            blame != nullptr ? drawBlamed(painter, rect, node, *blame) : drawBox(painter, rect, node);
        painter.setPen(theme::ink);
        if (m_dims && node.lit == node.base + node.head) painter.drawRect(rect.adjusted(0, 0, -1, -1));
        if (rect.width() < 30) continue;
        const QString back = each.node == m_focus && m_focus != 0 ? "‹  " : each.isCut ? "▾ " : "";
        painter.drawText(
            rect.adjusted(padding, 0, 0, -2), Qt::AlignVCenter,
            back + labelOfBox(each, rect.width() - 2 * padding - painter.fontMetrics().horizontalAdvance(back)));
    }
    painter.setOpacity(1);
}

void FlameView::drawOverlay(QPainter& painter) const {
    if (m_cursor == 0 || m_cursor >= m_boxes.size()) return;
    painter.setPen(QPen(theme::accent, 2));
    painter.drawRect(toRect(m_boxes[m_cursor].box, area().topLeft()).adjusted(1, 1, -2, -2));
}

} // namespace hw
