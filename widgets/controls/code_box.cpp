#include "widgets/controls/code_box.h"

#include "widgets/controls/theme.h"

#include <QBoxLayout>
#include <QLabel>

namespace hw {

QLabel* codeBox(const QString& code) {
    QLabel* box = paragraph(code, theme::fixedFont());
    box->setProperty("role", "code");
    box->setObjectName("code");
    return box;
}

} // namespace hw
