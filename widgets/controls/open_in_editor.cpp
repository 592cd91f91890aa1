#include "widgets/controls/open_in_editor.h"

#include "core/base/characters.h"
#include "core/io/process.h"
#include "widgets/controls/theme.h"

#include <QApplication>
#include <QClipboard>
#include <QFileInfo>
#include <QMenu>
#include <QProcess>
#include <QStandardPaths>

namespace hw {

namespace {

bool isLocalSource(const QFileInfo& file) {
    return file.isAbsolute() && QStringList{"py", "pyx", "c", "cc", "cpp", "cu", "cuh", "h"}.contains(file.suffix()) &&
           file.isFile();
}

void startEditor(const QStringList& command) {
    QProcess editor;
    editor.setProgram(command.front());
    editor.setArguments(command.mid(1));
    QProcessEnvironment environment;
    for (const auto& [name, value] : usersEnvironment())
        environment.insert(QString::fromLocal8Bit(name.c_str()), QString::fromLocal8Bit(value.c_str()));
    editor.setProcessEnvironment(environment);
    editor.startDetached();
}

} // namespace

QString sourceLineOf(const Frame& frame) {
    constexpr qint64 largestSource = 2'000'000;
    constexpr qsizetype longestLine = 200;
    const QFileInfo info(toQt(frame.file));
    QFile file(info.filePath());
    if (frame.line < 1 || !isLocalSource(info) || info.size() > largestSource || !file.open(QIODevice::ReadOnly))
        return {};
    const QByteArray text = file.read(info.size());
    qsizetype start = 0;
    for (int line = 1; line < frame.line; ++line) {
        start = text.indexOf('\n', start) + 1;
        if (start == 0) return {};
    }
    const QByteArray line = text.mid(start, longestLine).split('\n').constFirst().trimmed();
    return toQt(printable(line.toStdString()));
}

QStringList editorCommandFor(const Frame& frame) {
    // The path comes from a file, so it goes to an editor as one argument, and never to the desktop, which might run
    // it.
    const QFileInfo file(toQt(frame.file));
    if (!isLocalSource(file)) return {};
    for (const QString& editor : {qEnvironmentVariable("HIGHWATER_EDITOR"), QString("code --goto %f:%l"),
                                  QString("subl %f:%l"), QString("zed %f:%l"), QString("kate --line %l %f"),
                                  QString("gedit +%l %f"), QString("gnome-text-editor %f")}) {
        QStringList words = QProcess::splitCommand(editor);
        if (words.isEmpty() || QStandardPaths::findExecutable(words.front()).isEmpty()) continue;
        if (!editor.contains("%f")) words.append("%f");
        return words.replaceInStrings("%l", QString::number(std::max(1, frame.line)))
            .replaceInStrings("%f", file.absoluteFilePath());
    }
    return {};
}

void addFrameActions(QMenu& menu, const Frame& frame) {
    if (frame.file.empty()) return;
    menu.addAction("Copy the &path", [place = toQt(frame.file) + ":" + QString::number(frame.line)] {
        QApplication::clipboard()->setText(place);
    });
    const QStringList command = editorCommandFor(frame);
    const QString why =
        QFileInfo::exists(toQt(frame.file)) ? " (set HIGHWATER_EDITOR)" : " (the file is not on this machine)";
    menu.addAction("&Open in editor" + (command.isEmpty() ? why : QString()), [command] { startEditor(command); })
        ->setEnabled(!command.isEmpty());
}

} // namespace hw
