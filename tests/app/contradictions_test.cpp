#include "tests/support/command.h"
#include "tests/support/files.h"

using namespace hw;

namespace {

/// RUN8 and RUN16 stand for two runs' folders.
test::Ended runLine(const QString& line) {
    std::vector<std::string> words;
    for (QString word : line.split(' ')) {
        for (const QString size : {"8", "16"})
            word.replace("RUN" + size, QString::fromStdString(test::runFolder("sweep-batch" + size)));
        words.push_back(word.toStdString());
    }
    return test::run(words);
}

} // namespace

class ContradictionsTest : public QObject {
    Q_OBJECT
private slots:
    void areRefused_data() {
        QTest::addColumn<QString>("message");
        const auto row = [](const char* line, const char* message) { QTest::newRow(line) << message; };
        row("whatif RUN8 --length 100 --change length=200", "--length 100 contradicts --change length=200");
        row("whatif RUN8 --length 100 --length 200", "--length 100 contradicts --length 200");
        row("whatif RUN8 --change split_batch=2 --change split_batch=4", "split_batch=2 contradicts");
        row("whatif RUN8 --change checkpointing no_checkpointing", "contradicts --change no_checkpointing");
        row("whatif RUN8 --conf expandable_segments:False --change conf=expandable_segments:True",
            "contradicts --change conf=");
        row("whatif RUN8 --conf expandable_segments:False,expandable_segments:True", "False contradicts");
        row("whatif RUN8 --card H100 --capacity 10GB", "--capacity");
        row("whatif --demo --change bf16 RUN8", "--demo takes no paths");
        row("fit RUN8 --card H100 --capacity 10GB", "--capacity");
        row("fit RUN8 --headroom 5% --headroom 9%", "--headroom 5% contradicts --headroom 9%");
        row("plan 8=RUN8 8=RUN16 --card H100", "contradicts 8=");
        row("plan 8=RUN8 16=RUN8/ --card H100", "contradicts 16=");
        row("--card 40GB analyze RUN8 --card 80GB", "--card 40GB contradicts --card 80GB");
        row("--card 40GB analyze RUN8", "the command comes first, then --card");
        row("--jobs 1 analyze RUN8 --jobs 2", "contradicts");
        row("analyze RUN8 --step-column n --length-column N", "contradicts --length-column");
        row("compare RUN8 RUN16 --fail-above 1% --fail-above 2%", "contradicts");
        row("export RUN8 --to csv --to folded -o -", "--to csv contradicts --to folded");
    }

    void areRefused() {
        QFETCH(QString, message);
        const test::Ended ended = runLine(QTest::currentDataTag());
        QCOMPARE(ended.status, exitBadInput);
        VERIFY_CONTAINS(ended.err, message.toStdString());
    }

    void theSameValueTwiceIsNone_data() {
        QTest::addColumn<QString>("repeat");
        const auto row = [](const char* line, const char* repeat) { QTest::newRow(line) << repeat; };
        row("whatif RUN8 --length 100", "--length 100 --change length=100");
        row("whatif RUN8 --change split_batch=2", "--change split_batch=2");
        row("whatif RUN8 --conf max_split_size_mb:64,expandable_segments:True",
            "--change conf=expandable_segments:True,max_split_size_mb:64");
        row("analyze RUN8 --card H100", "--card H100");
        row("plan --card H100 8=RUN8 16=RUN16", "8=RUN8/");
    }

    void theSameValueTwiceIsNone() {
        QFETCH(QString, repeat);
        const test::Ended twice = runLine(QTest::currentDataTag() + (" " + repeat));
        QCOMPARE(twice.status, exitDone);
        QCOMPARE(twice.out, runLine(QTest::currentDataTag()).out);
    }
};

QTEST_APPLESS_MAIN(ContradictionsTest)
#include "contradictions_test.moc"
