#include "tests/support/command.h"
#include "tests/support/files.h"

#include <QProcess>
#include <QRegularExpression>

using namespace hw;

namespace {

QString printed(const QString& words) {
    std::vector<std::string> arguments;
    for (const QString& word : words.split(' ', Qt::SkipEmptyParts)) arguments.push_back(word.toStdString());
    return QString::fromStdString(test::run(arguments).out);
}

QStringList captures(const QString& text, const QString& pattern) {
    QStringList found;
    for (const auto& match : QRegularExpression(pattern).globalMatch(text)) found.append(match.captured(1));
    return found;
}

QStringList sorted(QStringList words) {
    words.sort();
    return words;
}

/// As `--help` lists them, and "" for the window.
QStringList commands() { return captures(printed("--help").section("Subcommands:", 1), R"(\n  (\w+)[ ,] +\w)") << ""; }

QStringList flagsOf(const QString& command) {
    return captures(printed(command + " --help"), R"(\n  (?:-\w,)?(--[\w-]+))");
}

/// What bash offers for the last of these words, in a folder.
QStringList completed(const QString& words, const std::string& folder = ".") {
    QProcess bash;
    bash.setWorkingDirectory(QString::fromStdString(folder));
    const QString script = printed("--generate bash") +
                           R"(COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _highwater; printf '%s\n' "${COMPREPLY[@]}")";
    bash.start("bash", QStringList{"-c", script, "highwater"} + words.split(' '));
    bash.waitForFinished();
    return QString(bash.readAllStandardOutput()).split('\n', Qt::SkipEmptyParts);
}

} // namespace

class UsageTest : public QObject {
    Q_OBJECT
private slots:
    void everyCommandHasExamplesThatUseItsOwnFlags() {
        QVERIFY(commands().contains("analyze") && commands().contains("export"));
        for (const QString& command : commands()) {
            const QString call = ("highwater " + command).trimmed();
            const QString examples = printed(command + " --help").section("\nExample", 1);
            QVERIFY2(examples.contains("  " + call + " "), qPrintable(call));
            for (const QString& flag : captures(examples, R"( (--[\w-]+))"))
                QVERIFY2(flagsOf(command).contains(flag), qPrintable(call + " " + flag));
        }
    }

    void theManualPageAndTheCompletionsHaveAllThatHelpHas() {
        const QString page = printed("--generate man").replace("\\-", "-");
        const QString zsh = printed("--generate zsh");
        for (const QString& command : commands()) {
            QVERIFY(flagsOf(command).size() > 3);
            const QString section =
                page.section(command.isEmpty() ? ".SH OPTIONS" : ".SS " + command, 1).section("\n.S", 0, 0);
            const QString branch =
                zsh.section("  " + (command.isEmpty() ? "*" : command) + ")\n", 1).section(";;", 0, 0);
            for (const QString& flag : flagsOf(command)) {
                QVERIFY2(section.contains("\\fB" + flag + "\\fR"), qPrintable(command + " " + flag));
                QVERIFY2(branch.contains(QRegularExpression("'" + flag + R"(=?\[)")), qPrintable(command + " " + flag));
            }
            QCOMPARE(sorted(completed((command + " --").trimmed())), sorted(flagsOf(command)));
        }
    }

    /// Bash quotes as zsh does, and is always at hand.
    void quotesInAHelpTextSurviveInTheZshScript() {
        const QString script =
            "_arguments() { printf '%s\\n' \"$@\"; }; complete() {\n" + printed("--generate zsh") + "}; complete";
        QProcess bash;
        bash.start("bash", {"-c", script});
        bash.waitForFinished();
        QCOMPARE(bash.readAllStandardError(), "");
        VERIFY_CONTAINS(bash.readAllStandardOutput().toStdString(),
                        "\n--length-column=[The one that is a sample's length, or a step's longest]:NAME: \n");
    }

    void bashCompletesCommandsWordsAndPaths() {
        test::Scratch scratch;
        scratch.write("a run.log", "");
        QCOMPARE(completed("a", scratch.path()), (QStringList{"analyze", "a run.log"}));
        QCOMPARE(completed("export --to ", scratch.path()),
                 (QStringList{"perfetto", "folded", "csv", "snapshot", "bundle"}));
        QCOMPARE(completed("export --table = b", scratch.path()), QStringList{"blocks"});
        QCOMPARE(completed("export -o ", scratch.path()), QStringList{"a run.log"});
        QCOMPARE(completed("analyze --json ", scratch.path()), QStringList{"a run.log"});
        QCOMPARE(completed("export --steps ", scratch.path()), QStringList());
    }
};

QTEST_GUILESS_MAIN(UsageTest)
#include "usage_test.moc"
