#include "widgets/theme.h"

#include "core/io/embedded.h"

#include <QApplication>
#include <QLabel>

namespace hw::theme {

QColor colourOf(Category category) {
    // They differ in lightness as well as hue, for colour-blind readers.
    constexpr std::array<QColor, categories.size()> colours{
        QColor(58, 80, 150),  QColor(169, 180, 232), QColor(176, 104, 166), QColor(30, 130, 54),  QColor(90, 116, 240),
        QColor(62, 166, 172), QColor(242, 172, 54),  QColor(180, 238, 190), QColor(168, 152, 128)};
    return colours[static_cast<std::size_t>(category)];
}

QColor tinted(QColor colour, double whiteness) {
    const auto mix = [whiteness](int channel) { return qRound(channel + (255 - channel) * whiteness); };
    return {mix(colour.red()), mix(colour.green()), mix(colour.blue())};
}

QFont font(int pixels, QFont::Weight weight) {
    QFont result = QApplication::font();
    result.setPixelSize(pixels);
    result.setWeight(weight);
    return result;
}

QFont smallFont(QFont::Weight weight) { return font(12, weight); }

void apply() {
    QApplication::setStyle("Fusion");
    QPalette palette(paper, QColor(243, 245, 247));
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::HighlightedText})
        palette.setColor(role, ink);
    palette.setColor(QPalette::Disabled, QPalette::Text, bar);
    palette.setColor(QPalette::Base, paper);
    palette.setColor(QPalette::Highlight, selected);
    QApplication::setPalette(palette);

    QFont base = font();
    base.setFamilies({"Inter", base.family()});
    QApplication::setFont(base);
    qApp->setStyleSheet(toQt(embeddedFile("theme.qss")));
}

} // namespace hw::theme

namespace hw {

QLabel* plainLabel(const QString& text, const QFont& font, QColor colour) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setFont(font);
    setTextColour(*label, colour);
    return label;
}

QString plainTip(const QString& text) {
    constexpr qsizetype longestUnwrapped = 400;
    const QString wrapping = text.size() > longestUnwrapped ? "pre-wrap" : "pre";
    return "<p style='white-space:" + wrapping + "'>" + text.toHtmlEscaped() + "</p>";
}

void setTextColour(QLabel& label, QColor colour) {
    QPalette palette = label.palette();
    palette.setColor(QPalette::WindowText, colour);
    label.setPalette(palette);
}

} // namespace hw
