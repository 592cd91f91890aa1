#include "core/output/json/json_report.h"
#include "core/output/text/text_report.h"
#include "core/output/wording/hidden_names.h"
#include "core/output/wording/warnings.h"
#include "tests/support/files.h"
#include "tests/support/worded.h"

#include <QDirIterator>
#include <QJsonArray>
#include <QJsonDocument>
#include <QRegularExpression>
#include <QTest>

using namespace hw;

namespace {

std::string hiddenReportOf(const RunPtr& run) {
    const RunPtr hidden = HiddenNames({&run, 1}).copyOf(*run, "a run");
    return textReport(*hidden) + test::joined(sentences(hidden->warnings));
}

} // namespace

class WordingTest : public QObject {
    Q_OBJECT

private slots:
    void fillsATemplate_data() {
        QTest::addColumn<QString>("sentence");
        QTest::addColumn<QString>("text");
        QTest::newRow("by type") << "{size}, {size:0}, {length}, {length:n}"
                                 << "1.50 GiB, 2 GiB, 21,400 tokens, 21,400";
        QTest::newRow("nouns") << "{count:noun}, {count:pass/passes}, {^step}" << "3 steps, 3 passes, Step 7";
        QTest::newRow("a part that lacks its value") << "a[ {none}][ {count}]" << "a 3";
        QTest::newRow("alternatives") << "[{?off}x|{?on}y[ {none}|!]|z]" << "y!";
        QTest::newRow("of the whole") << "{none} first|second" << "second";
        QTest::newRow("a value is no template") << "{name} \\{" << "{size}[|] {";
    }
    void fillsATemplate() {
        QFETCH(QString, sentence);
        QFETCH(QString, text);
        const Values values{{"size", mebibyte * 1536},
                            {"length", Tokens(21'400)},
                            {"count", 3},
                            {"step", Value::step(7)},
                            {"on", true},
                            {"off", false},
                            {"name", Value::term("{size}[|]")}};
        QCOMPARE(fill(sentence.toStdString(), values), text.toStdString());
    }

    void everySentenceOfEveryFixtureHasItsValues() {
        int read = 0;
        for (const char* kind : {"runs", "loops", "logs"})
            for (QDirIterator each(QString::fromStdString(test::fixture(kind)), {"*.log", "*.pickle.zst"}, QDir::Files,
                                   QDirIterator::Subdirectories);
                 each.hasNext(); ++read) {
                const test::Worded verdict = test::load({each.next().toStdString()});
                const std::string all = verdict.text.headline + test::joined(verdict.text.evidence) +
                                        test::joined(verdict.text.advice) + test::joined(verdict.text.cautions);
                QVERIFY2(!QString::fromStdString(all).contains(QRegularExpression(R"(\{\w+\})")), all.c_str());
            }
        QVERIFY(read > 100);
    }

    void theItemsAreTheSentencesAsData() {
        const QJsonObject verdict = QJsonDocument::fromJson(QByteArray::fromStdString(
            jsonReport(*test::load({test::runFolder("demo")}))))["verdict"]
                                        .toObject();
        for (const auto& [items, texts] : {std::pair("evidence_items", "evidence"), {"advice_items", "advice"}}) {
            QJsonArray ofItems;
            for (const auto& item : verdict[items].toArray()) ofItems.append(item.toObject()["text"]);
            QCOMPARE(ofItems, verdict[texts].toArray());
        }
        const QJsonValue first = verdict["advice_items"][0];
        QCOMPARE(first["changes"], QJsonArray{"packing"});
        QVERIFY(first["fits"].toBool() && !first["loses_data"].toBool(true));
        QCOMPARE(first["demand_bytes"].toInteger() + first["saves_bytes"].toInteger(),
                 verdict["simulation"]["demand_bytes"].toInteger());
        for (const QJsonValue item : verdict["advice_items"].toArray())
            QCOMPARE(item["loses_data"].toBool(), item["text"].toString().contains("This loses data"));
        QCOMPARE(verdict["evidence_items"][0]["kind"], "padded");
        QCOMPARE(verdict["evidence_items"][0]["values"]["batch"], 75'000);
    }

    void hiddenNamesLeaveNoPathOfAMessage_data() {
        QTest::addColumn<QString>("path");
        for (const char* path : {"secret/train.jsonl", "'/home/ann/my secret/a b.pt'", "[/home/secret/x]",
                                 "path:/data/secret", R"(C:\secret\x)", "secret.pt"})
            QTest::newRow(path) << path;
    }
    void hiddenNamesLeaveNoPathOfAMessage() {
        QFETCH(QString, path);
        const RunPtr run = test::loadFiles(
            {{"secret.log",
              "step 1 loss 2\nTraceback (most recent call last):\n  File \"/home/secret/train.py\", line 4, in main\n"
              "FileNotFoundError: cannot open " +
                  path.toStdString() + "\n"},
             {"secret.bin", std::string(99, '\1')}});
        VERIFY_CONTAINS(textReport(*run), path.toStdString());
        const std::string hidden = hiddenReportOf(run);
        VERIFY_CONTAINS(hidden, "FileNotFoundError");
        VERIFY_CONTAINS(hidden, "train.py:4");
        QVERIFY2(hidden.find("secret") == std::string::npos, hidden.c_str());
    }

    void hiddenNamesLeaveNoIdOrPathInANote() {
        const RunPtr run = test::load({test::runFolder("demo")});
        const std::string note =
            HiddenNames({&run, 1}).inNote("doc-700100, from data/raw (see [/home/ann/x]). It has 18,750.");
        QVERIFY2(QString::fromStdString(note).contains(
                     QRegularExpression(R"(^hidden-\d+, from … \(see …\)\. It has 18,750\.$)")),
                 note.c_str());
    }
};

QTEST_APPLESS_MAIN(WordingTest)
#include "wording_test.moc"
