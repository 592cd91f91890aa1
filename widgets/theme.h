#pragma once

#include "core/analysis/category.h"

#include <QColor>
#include <QFont>
#include <QString>

class QLabel;

/// Colour means category, the same in every view. Red is kept for failure.
namespace hw::theme {

constexpr QColor paper{255, 255, 255};
constexpr QColor ink{31, 41, 51};
constexpr QColor quietInk{96, 109, 123};
constexpr QColor rule{226, 230, 235};
constexpr QColor band{238, 241, 245};
constexpr QColor accent{37, 99, 201};
constexpr QColor selected{222, 234, 252};
constexpr QColor failure{208, 44, 44};
constexpr QColor failureTint{253, 234, 234};
constexpr QColor healthy{32, 128, 90};
constexpr QColor length{118, 58, 190};
constexpr QColor bar{158, 175, 194};
constexpr QColor mixed{205, 216, 228};
constexpr QColor rounding{94, 66, 55};
constexpr QColor pendingFrees{60, 40, 90};
constexpr QColor freePieces{244, 226, 150};
constexpr QColor stranded{214, 182, 92};
constexpr QColor cached{218, 223, 229};
constexpr QColor outside{138, 148, 160};
constexpr QColor otherProcesses{78, 87, 99};

QColor colourOf(Category category);

/// Mixed with white: 0 leaves it as it is.
QColor tinted(QColor colour, double whiteness);

QFont font(int pixels = 13, QFont::Weight weight = QFont::Normal);
QFont smallFont(QFont::Weight weight = QFont::Normal);

/// Sets the application's style, palette and font.
void apply();

} // namespace hw::theme

namespace hw {

inline QString toQt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

// Qt reads text that looks like HTML as HTML, so text from a file goes through one of these.
QLabel* plainLabel(const QString& text, const QFont& font, QColor colour);
QString plainTip(const QString& text);

void setTextColour(QLabel& label, QColor colour);

} // namespace hw
