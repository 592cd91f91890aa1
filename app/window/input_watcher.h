#pragma once

#include "core/run/run.h"

#include <QFileSystemWatcher>
#include <QTimer>

namespace hw {

/// Tells when the files of the open runs have changed, or others have come, once writing has paused.
class InputWatcher final : public QObject {
    Q_OBJECT
public:
    InputWatcher();
    /// The runs may be null.
    void watch(const std::vector<std::string>& paths, std::initializer_list<RunPtr> runs);

signals:
    void changed();

private:
    [[nodiscard]] QStringList listing() const;
    void check();

    QFileSystemWatcher m_system;
    QTimer m_pause;
    QStringList m_files;
    QStringList m_folders;
    QStringList m_shown;
    QStringList m_lastSeen;
    int m_waits = 0;
};

} // namespace hw
