#pragma once

#include "core/output/export/bundle.h"
#include "widgets/state/job_runner.h"

#include <QDialog>

class QCheckBox;
class QLabel;

namespace hw {

/// Makes a bundle in the background, says what it contains, and only then saves it.
class BundleDialog final : public QDialog {
    Q_OBJECT
public:
    BundleDialog(RunPtr run, Workspace opened, QWidget* parent);

    void saveTo(const QString& path);

private:
    void make();

    RunPtr m_run;
    Workspace m_opened;
    std::shared_ptr<const Bundle> m_bundle;
    QCheckBox* m_hideNames;
    QLabel* m_contents;
    QPushButton* m_save = nullptr;
    JobRunner m_job;
};

} // namespace hw
