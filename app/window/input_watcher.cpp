#include "app/window/input_watcher.h"

#include <QDateTime>
#include <QDir>

namespace hw {

InputWatcher::InputWatcher() {
    m_pause.setSingleShot(true);
    m_pause.setInterval(500);
    const auto wait = [this] {
        if (!m_pause.isActive()) m_pause.start();
    };
    connect(&m_system, &QFileSystemWatcher::fileChanged, this, wait);
    connect(&m_system, &QFileSystemWatcher::directoryChanged, this, wait);
    connect(&m_pause, &QTimer::timeout, this, &InputWatcher::check);
}

void InputWatcher::watch(const std::vector<std::string>& paths, std::initializer_list<RunPtr> runs) {
    constexpr qsizetype mostFiles = 256; // the system's watches are few
    m_files.clear();
    m_folders.clear();
    for (const std::string& path : paths)
        if (const QFileInfo info(QFile::decodeName(path.c_str())); info.exists())
            (info.isDir() ? m_folders : m_files).append(info.absoluteFilePath());
    for (const RunPtr& run : runs)
        for (const Run::Input& input : run && !paths.empty() ? run->inputs : std::span<const Run::Input>())
            if (const QFileInfo info(QFile::decodeName(input.source.name.c_str()));
                info.isFile() && m_files.size() < mostFiles)
                m_files.append(info.absoluteFilePath());
    if (const QStringList watched = m_system.files() + m_system.directories(); !watched.isEmpty())
        m_system.removePaths(watched);
    m_files.removeDuplicates();
    if (!m_files.isEmpty() || !m_folders.isEmpty()) m_system.addPaths(m_files + m_folders);
    m_shown = m_lastSeen = listing();
    m_pause.stop();
}

QStringList InputWatcher::listing() const {
    QStringList entries;
    for (const QString& path : m_files)
        if (const QFileInfo info(path); info.exists())
            entries.append(QString("%1 %2 %3").arg(info.size()).arg(info.lastModified().toMSecsSinceEpoch()).arg(path));
    // Saving a report or a workspace into the run's folder changes nothing in the run.
    for (const QString& folder : m_folders)
        for (const QFileInfo& info : QDir(folder).entryInfoList(QDir::Files | QDir::Dirs | QDir::NoDotAndDotDot))
            if (!QStringList{"png", "pdf", "md", "highwater"}.contains(info.suffix()))
                entries.append(QString("%1 %2").arg(info.size()).arg(info.filePath()));
    return entries;
}

void InputWatcher::check() {
    constexpr int mostWaits = 20; // a log that never pauses is read again every ten seconds
    const QStringList now = listing();
    // A file that was replaced is another, and has to be watched anew.
    for (const QString& path : std::as_const(m_files))
        if (!m_system.files().contains(path) && QFileInfo::exists(path)) m_system.addPath(path);
    m_waits = std::exchange(m_lastSeen, now) != now ? m_waits + 1 : mostWaits;
    if (m_waits < mostWaits) return m_pause.start();
    m_waits = 0;
    if (std::exchange(m_shown, now) != now) emit changed();
}

} // namespace hw
