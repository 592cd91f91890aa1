#include "widgets/controls/code_box.h"

#include "widgets/controls/choice.h"
#include "widgets/controls/theme.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QLabel>
#include <QScreen>

namespace hw {

QLabel* codeBox(const QString& code) {
    QLabel* box = paragraph(code, theme::fixedFont());
    box->setProperty("role", "code");
    box->setObjectName("code");
    return box;
}

void popUpCode(QWidget& anchor, const QString& code) {
    auto* popup = new QFrame(&anchor, Qt::Popup);
    popup->setAttribute(Qt::WA_DeleteOnClose);
    popup->setProperty("role", "popup");
    popup->setAccessibleName("The code of this fix");
    QToolButton* copy = linkButton("Copy the code");
    copy->setObjectName("code.copy");
    QObject::connect(copy, &QToolButton::clicked, popup, [popup, code] {
        QApplication::clipboard()->setText(code + '\n');
        popup->close();
    });
    QLabel* box = codeBox(code);
    auto* layout = new QVBoxLayout(popup);
    layout->setContentsMargins(8, 6, 8, 8);
    layout->addWidget(copy, 0, Qt::AlignRight);
    layout->addWidget(scrolled(box));

    constexpr int margins = 64;
    const QRect screen = anchor.screen()->availableGeometry();
    const QPoint corner = anchor.mapToGlobal(anchor.rect().bottomRight());
    const int width = std::min(box->fontMetrics().size(0, code).width() + margins, screen.width());
    box->ensurePolished();
    const int height = std::min(box->heightForWidth(width - margins / 2) + 44, screen.height() * 3 / 4);
    popup->setGeometry(std::max(screen.left(), corner.x() - width), std::min(corner.y() + 2, screen.bottom() - height),
                       width, height);
    popup->show();
    copy->setFocus();
}

} // namespace hw
