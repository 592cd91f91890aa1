#include "app/dialogs/host_dialogs.h"

#include "core/model/format.h"
#include "core/run/remote/host_path.h"
#include "widgets/controls/theme.h"

#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFile>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QSettings>

#include <iostream>

namespace hw {
namespace {

/// Unlike QInputDialog, it shows its question as plain text.
class Question final : public QDialog {
public:
    Question(QWidget* parent, const QString& title, const QString& text) : QDialog(parent) {
        setWindowTitle(title);
        setMinimumWidth(460);
        auto* layout = new QVBoxLayout(this);
        layout->addWidget(paragraph(text, theme::font()));
        layout->addWidget(field);
        layout->addWidget(buttons);
        field->setAccessibleName(title);
        field->setFocus();
        connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
        connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    }

    QLineEdit* const field = new QLineEdit;
    QDialogButtonBox* const buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
};

} // namespace

QStringList chooseOnHost(QWidget* parent, const QString& title) {
    Question question(parent, title,
                      "The run's folder or file, as for scp. Highwater connects with your own ssh and its config.");
    const auto allow = [&question] {
        const bool isValid = hostPathOf(QFile::encodeName(question.field->text().trimmed()).toStdString()).has_value();
        question.buttons->button(QDialogButtonBox::Ok)->setEnabled(isValid);
    };
    QObject::connect(question.field, &QLineEdit::textChanged, &question, allow);
    question.field->setPlaceholderText("gpu01:/scratch/run");
    question.field->setText(QSettings().value("host").toString());
    allow();
    if (question.exec() != QDialog::Accepted) return {};
    QSettings().setValue("host", question.field->text().trimmed());
    return {question.field->text().trimmed()};
}

bool mayConnectTo(QWidget* parent, const std::vector<std::string>& hosts) {
    QMessageBox box(QMessageBox::Question, "Connect?",
                    toQt("This workspace has files on " + listOf(hosts) + ". Connect with your ssh, and read them?"),
                    QMessageBox::Yes | QMessageBox::No, parent);
    box.setTextFormat(Qt::PlainText);
    box.setDefaultButton(QMessageBox::No);
    return box.exec() == QMessageBox::Yes;
}

int answerSsh(const QString& question) {
    // ssh may only want a yes, or a touch of the user's key.
    const QString kind = qEnvironmentVariable("SSH_ASKPASS_PROMPT");
    Question dialog(nullptr, "Highwater: ssh asks", question.trimmed());
    if (!kind.isEmpty()) dialog.field->hide();
    if (!question.contains("(yes/no")) dialog.field->setEchoMode(QLineEdit::Password);
    if (dialog.exec() != QDialog::Accepted) return 1;
    std::cout << dialog.field->text().toStdString() << '\n';
    return 0;
}

} // namespace hw
