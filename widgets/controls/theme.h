#pragma once

#include "core/model/category.h"

#include <QColor>
#include <QFont>
#include <QPixmap>
#include <QString>

class QLabel;
class QWidget;

/// Colour means category, the same in every view. Red is kept for failure.
namespace hw::theme {

// `apply` sets these.
inline QColor paper;
inline QColor window;
inline QColor ink;
inline QColor quietInk;
inline QColor rule;
inline QColor band;
inline QColor accent;
inline QColor selected;
inline QColor failure;
inline QColor failureTint;
inline QColor warning;
inline QColor warningTint;
inline QColor risk;
inline QColor healthy;
inline QColor length;
inline QColor otherRun;
inline QColor simulated;
inline QColor bar;
inline QColor mixed;
inline QColor rounding;
inline QColor pendingFrees;
inline QColor freePieces;
inline QColor stranded;
inline QColor cached;
inline QColor outside;
inline QColor otherProcesses;

QColor colourOf(Category category);

/// Mixed with the paper: 0 leaves it as it is.
QColor tinted(QColor colour, double paleness);
QColor translucent(QColor colour, double opacity);

QFont font(int pixels = 13, QFont::Weight weight = QFont::Normal);
QFont smallFont(QFont::Weight weight = QFont::Normal);

QFont fixedFont();

enum class Mode : std::uint8_t { Light, Dark };

/// Sets the colours, and the application's style, palette and font. Widgets take colours as they are built, so any
/// that exist have to be built again.
void apply(Mode mode = Mode::Light);
Mode current();

} // namespace hw::theme

namespace hw {

inline QString toQt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

// Qt reads text that looks like HTML as HTML, so text from a file goes through one of these.
QLabel* plainLabel(const QString& text, const QFont& font, QColor colour);
QLabel* paragraph(const QString& text, const QFont& font);
QString plainTip(const QString& text);

/// Lets the content of a panel scroll up and down.
QWidget* scrolled(QWidget* content);
QPixmap swatchOf(QColor colour);

void setTextColour(QLabel& label, QColor colour);

} // namespace hw
