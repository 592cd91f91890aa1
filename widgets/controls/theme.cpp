#include "widgets/controls/theme.h"

#include "core/base/embedded.h"
#include "widgets/controls/theme_parts.h"

#include <QApplication>
#include <QFontDatabase>
#include <QLabel>
#include <QScrollArea>
#include <QTextDocument>

namespace hw::theme {
namespace {

struct Colour {
    QColor* variable;
    const char* name; ///< as theme.qss writes it, between braces
    QColor light;
    QColor dark;
};

// clang-format off
const std::array colours{
    Colour{&paper, "paper", {255, 255, 255}, {30, 35, 42}},
    Colour{&window, "window", {243, 245, 247}, {20, 23, 28}},
    Colour{&ink, "ink", {31, 41, 51}, {226, 231, 237}},
    Colour{&quietInk, "quietInk", {96, 109, 123}, {154, 166, 180}},
    Colour{&rule, "rule", {226, 230, 235}, {58, 66, 77}},
    Colour{&band, "band", {238, 241, 245}, {43, 50, 59}},
    Colour{&accent, "accent", {37, 99, 201}, {112, 166, 255}},
    Colour{&selected, "selected", {222, 234, 252}, {40, 62, 96}},
    Colour{&failure, "failure", {208, 44, 44}, {255, 107, 107}},
    Colour{&failureTint, "failureTint", {253, 234, 234}, {74, 38, 42}},
    Colour{&warning, "warning", {176, 106, 0}, {240, 182, 72}},
    Colour{&risk, "risk", {226, 152, 24}, {240, 182, 72}},
    Colour{&warningTint, "warningTint", {255, 246, 223}, {66, 54, 28}},
    Colour{&healthy, "healthy", {32, 128, 90}, {86, 200, 150}},
    Colour{&length, "length", {118, 58, 190}, {196, 154, 255}},
    Colour{&otherRun, "otherRun", {0, 114, 178}, {86, 180, 233}},
    Colour{&simulated, "simulated", {0, 130, 100}, {70, 214, 170}},
    Colour{&bar, "bar", {158, 175, 194}, {118, 136, 158}},
    Colour{&mixed, "mixed", {205, 216, 228}, {70, 83, 99}},
    Colour{&rounding, "rounding", {94, 66, 55}, {160, 124, 106}},
    Colour{&pendingFrees, "pendingFrees", {60, 40, 90}, {130, 104, 176}},
    Colour{&freePieces, "freePieces", {244, 226, 150}, {150, 138, 84}},
    Colour{&stranded, "stranded", {214, 182, 92}, {196, 164, 78}},
    Colour{&cached, "cached", {218, 223, 229}, {72, 80, 91}},
    Colour{&outside, "outside", {138, 148, 160}, {103, 107, 113}},
    Colour{&otherProcesses, "otherProcesses", {78, 87, 99}, {178, 186, 197}},
};
// clang-format on

Mode currentMode = Mode::Light;

void setColours(Mode mode) {
    currentMode = mode;
    for (const Colour& colour : colours) *colour.variable = mode == Mode::Dark ? colour.dark : colour.light;
}

} // namespace

QColor colourOf(Category category) {
    // They differ in lightness as well as hue, for colour-blind readers.
    constexpr std::array<QColor, categories.size()> onWhite{
        QColor(58, 80, 150),  QColor(169, 180, 232), QColor(176, 96, 140),  QColor(30, 130, 54),  QColor(90, 116, 240),
        QColor(62, 166, 172), QColor(242, 172, 54),  QColor(180, 238, 190), QColor(168, 152, 128)};
    const QColor colour = onWhite[static_cast<std::size_t>(category)];
    return currentMode == Mode::Dark && category == Category::Parameters ? colour.lighter(125) : colour;
}

QColor tinted(QColor colour, double paleness) {
    const auto mix = [paleness](int channel, int back) { return qRound(channel + (back - channel) * paleness); };
    return {mix(colour.red(), paper.red()), mix(colour.green(), paper.green()), mix(colour.blue(), paper.blue())};
}

QColor translucent(QColor colour, double opacity) {
    colour.setAlpha(qRound(opacity * 255));
    return colour;
}

QFont font(int pixels, QFont::Weight weight) {
    QFont result = QApplication::font();
    result.setPixelSize(pixels);
    result.setWeight(weight);
    return result;
}

QFont smallFont(QFont::Weight weight) { return font(12, weight); }

QFont fixedFont() {
    QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    fixed.setPixelSize(12);
    return fixed;
}

Mode current() { return currentMode; }

void apply(Mode mode) {
    applyColoursAndFont(mode);
    applyStyleSheet();
}

Scope::Scope(Mode mode) { setColours(mode); }
Scope::~Scope() { setColours(m_former); }

QString styleSheet() {
    QString sheet = toQt(embeddedFile("theme.qss"));
    for (const Colour& colour : colours) sheet.replace(QString("{%1}").arg(colour.name), colour.variable->name());
    return sheet;
}

void applyStyleSheet() {
    if (const QString sheet = styleSheet(); sheet != qApp->styleSheet()) qApp->setStyleSheet(sheet);
}

void applyColoursAndFont(Mode mode) {
    setColours(mode);
    if (qApp->styleSheet().isEmpty()) QApplication::setStyle("Fusion");
    QPalette palette(mode == Mode::Dark ? band : paper, window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::HighlightedText}) {
        palette.setColor(role, ink);
        palette.setColor(QPalette::Disabled, role, bar);
    }
    palette.setColor(QPalette::Base, paper);
    palette.setColor(QPalette::AlternateBase, band);
    palette.setColor(QPalette::Highlight, selected);
    palette.setColor(QPalette::PlaceholderText, quietInk);
    QApplication::setPalette(palette);

    QFont base = font();
    base.setFamilies({"Inter", base.family()});
    // Shaping Latin text with Inter's tables took a third of each frame, and turned a file's "->" into an arrow.
    base.setStyleStrategy(QFont::PreferNoShaping);
    QApplication::setFont(base);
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

QLabel* paragraph(const QString& text, const QFont& font) {
    QLabel* label = plainLabel(text, font, theme::ink);
    label->setWordWrap(true);
    label->setAlignment(Qt::AlignTop);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setMinimumWidth(1); // a long word in a file must not widen the window
    return label;
}

QWidget* scrolled(QWidget* content) {
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setWidgetResizable(true);
    area->setFocusPolicy(Qt::NoFocus);
    area->setWidget(content);
    area->viewport()->setAutoFillBackground(false);
    content->setAutoFillBackground(false);
    return area;
}

QString plainTip(const QString& text) {
    constexpr qsizetype longestUnwrapped = 400;
    // Qt shows text without markup as it is, at a fifth of the cost.
    if (text.size() <= longestUnwrapped && !Qt::mightBeRichText(text)) return text;
    const QString wrapping = text.size() > longestUnwrapped ? "pre-wrap" : "pre";
    return "<p style='white-space:" + wrapping + "'>" + text.toHtmlEscaped() + "</p>";
}

QPixmap swatchOf(QColor colour) {
    QPixmap swatch(8, 8);
    swatch.fill(colour);
    return swatch;
}

void setTextColour(QLabel& label, QColor colour) {
    QPalette palette = label.palette();
    palette.setColor(QPalette::WindowText, colour);
    label.setPalette(palette);
}

} // namespace hw
