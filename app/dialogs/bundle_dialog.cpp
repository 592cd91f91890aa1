#include "app/dialogs/bundle_dialog.h"

#include "core/io/sink.h"
#include "core/model/format.h"
#include "widgets/controls/theme.h"

#include <QCheckBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QLabel>
#include <QPushButton>
#include <QVBoxLayout>

namespace hw {

BundleDialog::BundleDialog(RunPtr run, Workspace opened, QWidget* parent)
    : QDialog(parent),
      m_run(std::move(run)),
      m_opened(std::move(opened)),
      m_hideNames(new QCheckBox("&Hide folders and sample ids")),
      m_contents(paragraph({}, theme::font())) {
    setWindowTitle("Export a bundle");
    m_contents->setObjectName("contents");
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    m_save = buttons->addButton("&Save…", QDialogButtonBox::AcceptRole);
    m_save->setObjectName("save");
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(paragraph("A bundle is one file that opens anywhere, with the same verdict.",
                                theme::font(13, QFont::DemiBold)));
    layout->addWidget(m_contents, 1);
    layout->addWidget(m_hideNames);
    layout->addWidget(buttons);
    resize(560, 280);
    connect(m_hideNames, &QCheckBox::toggled, this, &BundleDialog::make);
    connect(&m_job, &JobRunner::failed, m_contents, &QLabel::setText);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this] {
        const QString path =
            QFileDialog::getSaveFileName(this, "Save the bundle", "run.highwater", "Bundle (*.highwater)");
        if (!path.isEmpty()) saveTo(path);
    });
    make();
}

void BundleDialog::make() {
    m_bundle.reset();
    m_save->setEnabled(false);
    m_contents->setText("Making it…");
    m_job.start(
        [run = m_run, opened = m_opened, hide = m_hideNames->isChecked()](Progress& progress) {
            return std::make_shared<const Bundle>(bundleOf(run, opened, hide, progress));
        },
        [this](const std::shared_ptr<const Bundle>& bundle) {
            m_bundle = bundle;
            QString text = toQt("It takes " + formatBytes(Bytes(std::ssize(bundle->bytes)), 1) + ", and contains:");
            for (const std::string& line : bundle->contents) text += "\n•  " + toQt(line);
            m_contents->setText(text);
            m_save->setEnabled(true);
        });
}

void BundleDialog::saveTo(const QString& path) {
    try {
        const std::string target = QFile::encodeName(path).toStdString();
        refuseToOverwriteInput(*m_run, target);
        writeAtomically(target, m_bundle->bytes);
        accept();
    } catch (const FileError& error) {
        m_contents->setText(QString::fromUtf8(error.what()));
    }
}

} // namespace hw
