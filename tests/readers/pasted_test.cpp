#include "core/output/wording/warnings.h"
#include "tests/support/files.h"
#include "tests/support/logged.h"
#include "tests/support/worded.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <fmt/core.h>

#include <random>

using namespace hw;

namespace {

QString message() {
    return "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.25 GiB. GPU 1 has a total capacity of "
           "80.00 GiB of "
           "which 512.00 MiB is free. Including non-PyTorch memory, this process has 79.50 GiB memory in use. Of the "
           "allocated "
           "memory 54.75 GiB is allocated by PyTorch, and 24.25 GiB is reserved by PyTorch but unallocated. If "
           "reserved but "
           "unallocated memory is large try setting PYTORCH_ALLOC_CONF=expandable_segments:True to avoid "
           "fragmentation.\n";
}
QString heading() { return "Traceback (most recent call last):\n"; }
QString outer() { return "  File \"/home/me/project/train.py\", line 40, in <module>\n    loss = step(batch)\n"; }
QString inner() { return "  File \"/home/me/project/model.py\", line 1207, in step\n    y = head(x)\n"; }
QString steps() {
    return "step 1 | loss 2.5 | max_len 1476 | peak_mem 16.25 GiB\nstep 2 | loss 2.25 | max_len 965 | peak_mem 14.5 "
           "GiB\n";
}

TrainingLog logOf(const QString& text) { return test::read(text.toStdString()).log; }

QString jsonOf(const QJsonObject& object, QJsonDocument::JsonFormat format = QJsonDocument::Indented) {
    return QJsonDocument(object).toJson(format);
}

void verifyTheFailure(const std::vector<LoggedFailure>& failures) {
    QCOMPARE(failures.size(), 1U);
    const MemoryFigures expected{mebibyte * 3328,  gibibyte * 80,    mebibyte * 512,
                                 mebibyte * 56064, mebibyte * 24832, mebibyte * 81408};
    QVERIFY(failures[0].figures == expected);
    QCOMPARE(failures[0].device, 1);
}

QString wrapped(const QString& text, qsizetype width, bool atBlanks) {
    QString result;
    for (QString line : text.split('\n', Qt::SkipEmptyParts)) {
        while (line.size() > width) {
            const qsizetype blank = atBlanks ? line.lastIndexOf(' ', width) : -1;
            result += line.left(blank > 4 ? blank : width) + "\n";
            line.remove(0, blank > 4 ? blank + 1 : width);
        }
        result += line + "\n";
    }
    return result;
}

} // namespace

/// Logs as people paste and keep them.
class PastedTest : public QObject {
    Q_OBJECT
private slots:
    void twoFilesMayListTheRanksFailuresInAnotherOrder() {
        const auto failureOf = [](int rank) {
            return QString("[rank%1]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU %1 "
                           "has a total capacity of 79.18 GiB of which 1.31 GiB is free.\n")
                .arg(rank);
        };
        TrainingLog log = logOf(failureOf(0) + failureOf(1));
        log.merge(logOf(failureOf(1) + failureOf(0)));
        QCOMPARE(log.failures.size(), 2U);
    }

    void aTracebackReadsTheSameInAnyShape_data() {
        QTest::addColumn<QString>("text");
        QTest::newRow("as printed") << heading() + outer() + inner() + message();
        QTest::newRow("frames after the message") << message() + outer() + inner();
        QTest::newRow("innermost first") << message() + inner() + outer() + message();
        QTest::newRow("without indents") << QString(outer() + inner()).remove("    ").remove("  ") + message();
        QTest::newRow("raised again by DataParallel")
            << heading() + outer() +
                   "torch.OutOfMemoryError: Caught OutOfMemoryError in replica 1 on device 1.\nOriginal " + heading() +
                   inner() + message();
        QTest::newRow("raised again in brief")
            << heading() + outer() + inner() + message() + heading() + outer() + "RuntimeError: CUDA out of memory\n";
        QTest::newRow("IPython") << "File /home/me/project/train.py:40, in <module>()\n---> 40 loss = step(batch)\n"
                                    "File /home/me/project/model.py:1207, in Net.step(self, x)\n   1206 x = x + 1\n"
                                    "-> 1207 y = head(x)\n" +
                                        message();
        QTest::newRow("Rich") << "│ /home/me/project/train.py:40 in <module>   │\n│ ❱ 40 loss = step(batch)   │\n"
                                 "│ /home/me/project/model.py:1207 in step   │\n│   1206 │   x = x + 1   │\n"
                                 "│ ❱ 1207 │   y = head(x)   │\n" +
                                     message();
        QTest::newRow("in Markdown") << "# It fails\n```\nimport torch\n" + outer() + inner() + message() + "```\n";
        QTest::newRow("in a notebook") << jsonOf(
            {{"cells", QJsonArray{QJsonObject{
                           {"cell_type", "code"},
                           {"source", QJsonArray{message().replace("3.25", "9.00")}},
                           {"outputs", QJsonArray{QJsonObject{{"output_type", "stream"},
                                                              {"text", QJsonArray{outer(), inner(), message()}}}}}}}}});
    }

    void aTracebackReadsTheSameInAnyShape() {
        QFETCH(QString, text);
        const TrainingLog log = logOf(text);
        verifyTheFailure(log.failures);
        QCOMPARE(log.failures.at(0).traceback, (std::vector<Frame>{{"step", "/home/me/project/model.py", 1207},
                                                                   {"<module>", "/home/me/project/train.py", 40}}));
        QCOMPARE(log.failures.at(0).sourceLines.at(0), "y = head(x)");
    }

    void aWrapAtAnyWidthChangesNothing() {
        const QString whole = steps() + heading() + outer() + inner() + message();
        for (qsizetype width = 36; width < 300; ++width)
            for (const bool atBlanks : {false, true}) {
                const QString text = wrapped(whole, width, atBlanks);
                const TrainingLog log = logOf(text);
                verifyTheFailure(log.failures);
                QVERIFY2(!QTest::currentTestFailed() && log.settings.empty(), qPrintable(text));
                QCOMPARE(log.failures[0].step, 3);
                QVERIFY2(log.failures[0].traceback.at(0) == (Frame{"step", "/home/me/project/model.py", 1207}),
                         qPrintable(text));
                if (!atBlanks)
                    QVERIFY2(test::stepOf(summarizeSteps(log), 1).peakAllocated == mebibyte * 16640, qPrintable(text));
            }
    }

    void anySignatureMayBeWrapped() {
        const QString error =
            "RuntimeError: DataLoader worker (pid 4242) is killed by signal: Bus error. It is possible\n";
        for (qsizetype width = 36; width < error.size(); ++width)
            for (const bool atBlanks : {false, true})
                QCOMPARE(logOf(heading() + wrapped(error, width, atBlanks)).failures.at(0).symptom,
                         Symptom::OutOfSharedMemory);
    }

    void aFileThatHoldsTheFailureIsRead_data() {
        QTest::addColumn<QString>("text");
        const QString log = steps() + message();
        QJsonArray events;
        QString lines;
        for (const QString& line : log.split('\n')) {
            events.append(QJsonObject{{"timestamp", 1}, {"message", line}});
            lines +=
                jsonOf({{"text", line}, {"record", QJsonObject{{"message", line.left(60).section("torch", 0, 0)}}}},
                       QJsonDocument::Compact) +
                "\n";
        }
        QTest::newRow("after a config") << jsonOf({{"batch_size", 4}}) + log;
        QTest::newRow("in a JSON document") << jsonOf({{"events", events}});
        QTest::newRow("in JSON that is cut off") << jsonOf({{"events", events}}).chopped(20);
        QTest::newRow("in JSON within a fence") << "```json\n" + jsonOf({{"events", events}}) + "```\n";
        QTest::newRow("in a JSON array") << QString(QJsonDocument(events).toJson());
        QTest::newRow("in JSON Lines") << lines;
        QTest::newRow("in a cell") << "step,loss,error\n2,1.5,\n3,,\"" + message() + "\"\n4,1.5,\n";
        QTest::newRow("with holes") << QString(100'000, QChar(0)) + steps() + QString(5000, QChar(0)) + message();
        QTest::newRow("twice") << log + log;
    }

    void aFileThatHoldsTheFailureIsRead() {
        QFETCH(QString, text);
        const TrainingLog log = logOf(text);
        verifyTheFailure(log.failures);
        QCOMPARE(log.failures.at(0).step, 3);
    }

    void aResultFileThatHoldsItIsNoConfig() {
        verifyTheFailure(logOf(jsonOf({{"batch_size", 4}, {"why", message()}})).failures);
    }

    void otherWordingsAreFailuresToo() {
        for (const char* text : {"CUDA out of memory\n", "torch.cuda.OutOfMemoryError\n",
                                 "ResourceExhaustedError: OOM when allocating tensor with shape[2,64]\n"})
            QCOMPARE(logOf(text).failures.at(0).kind, FailureKind::DeviceOom);
        QCOMPARE(logOf("CUDA out of memory. Allocation was preemptively rejected. Requested size: 2.00 GiB\n")
                     .failures.at(0)
                     .figures.requested,
                 gibibyte * 2);
    }

    void theAllocatorsWarningsAreRetriesUnlessAnErrorFollows() {
        const QString warning =
            "[W1226 10:00:00.1 CUDACachingAllocator.cpp:3933] memory allocation failed with OOM on device 0 "
            "while trying to allocate 4096 bytes (free: 1024, total: 8192).\n";
        const TrainingLog retried = logOf(warning + steps() + warning);
        QVERIFY(retried.failures.empty());
        QCOMPARE(summarizeSteps(retried).pace.retries, 2);
        const QString error = heading() + outer() + "RuntimeError: the API call failed\n";
        QCOMPARE(logOf(steps() + warning + error).failures.at(0).figures.requested, Bytes(4096));
        QCOMPARE(logOf(warning + steps() + error).failures.at(0).kind, FailureKind::Other);
    }

    void memoryIsKnownByItsWordsAndUnits_data() {
        QTest::addColumn<QString>("text");
        for (const char* text :
             {"step 7 loss 1 'memory/max_allocated (GiB)': '2'", "step:7 - actor/perf/max_memory_allocated_gb:2.0",
              "step 7 loss 1 Peak GPU memory: 2048 MB", "Epoch: [0] [ 7/50] loss: 1 max mem: 2048",
              "[step=7/9,epoch=1]\n  train/CE loss=3\n  gpu_memory/GPU active mem (GiB)=2.00",
              "Epoch(train) [2][2/5] loss: 1 memory: 2048", "step 7 loss 1 cpu memory: 9 GB vram: 2 GB",
              "Epoch 2/5 Step 3/4 Train step 7/20 done.\nmax memory allocated [MiB]: 2048"})
            QTest::newRow(QByteArray(text).replace('\n', ' ')) << text;
    }

    void memoryIsKnownByItsWordsAndUnits() {
        QFETCH(QString, text);
        QCOMPARE(test::stepOf(summarizeSteps(logOf(text)), 7).peakAllocated, gibibyte * 2);
    }

    void otherFiguresAreNotTakenForIt() {
        QCOMPARE(test::stepOf(summarizeSteps(logOf("step 7 loss 1 memory 10000 free memory: 3 GB")), 7).peakAllocated,
                 std::nullopt);
        QCOMPARE(logOf("phase,step,peak_mem\ntrain,1,2\ntrain,2,2\nTotal,3,4\n").steps.size(), 2U);
        QCOMPARE(logOf("step,peak_mem,\n1,2,\n2,2,\n3,2,\n4,2,\n5,2,\n15,10,Summe\n").steps.size(), 5U);
    }

    void aCopyOrNotesInTheFolderChangeNothing() {
        const std::string log = (steps() + message()).toStdString();
        QCOMPARE(test::loadFiles({{"a.log", log}, {"b.log", log}})->analysis.failures.size(), 1U);
        const std::string quote = message().toStdString();
        const RunPtr run = test::loadFiles({{"a.log", steps().toStdString()},
                                            {"NOTES.txt", "Last week:\n" + quote},
                                            {"bug.md", quote},
                                            {"helper", "import torch\n# " + quote}});
        QVERIFY(run->analysis.failures.empty());
        QCOMPARE(std::ranges::count(run->warnings, WarningKind::NotesLeftOut, &Warning::kind), 3);
    }

    void strayFilesGiveOneWarningAndADeepFolderAnother() {
        std::vector<std::pair<std::string, std::string>> files{{"a.log", steps().toStdString()},
                                                               {"a/b/c/d/e.log", "x"}};
        for (int i = 0; i < 30; ++i) files.emplace_back(fmt::format("stray{}", i), i % 2 == 0 ? "words" : "\1\2\3\4");
        const std::vector<std::string> warnings = sentences(test::loadFiles(files)->warnings);
        QCOMPARE(warnings.size(), 2U);
        VERIFY_CONTAINS(warnings[0], "a/b/c/d: folders over 4 levels down");
        VERIFY_CONTAINS(warnings[1], "and 29 more files");
    }

    void utf16IsReadAsFarAsItIsValid() {
        const QString text = QChar(0xFEFF) + steps() + "💡\n";
        const std::string bytes(reinterpret_cast<const char*>(text.utf16()), 2 * static_cast<std::size_t>(text.size()));
        QVERIFY(test::loadFiles({{"a.log", bytes}})->warnings.empty());
        const RunPtr damaged = test::loadFiles({{"a.log", bytes + std::string("\0\xDC x", 4)}});
        QCOMPARE(damaged->analysis.logged.steps.size(), 2U);
        VERIFY_CONTAINS(damaged->warnings.empty() ? "" : sentence(damaged->warnings.front()), "UTF-16");
    }

    void mangledTextIsReadOrRefused() {
        std::mt19937 random(16);
        const QString whole = steps() + heading() + outer() + inner() + message();
        int failures = 0;
        for (int round = 0; round < 500; ++round) {
            std::string text = whole.toStdString();
            for (int edit = 0; edit < 4; ++edit)
                text.replace(random() % text.size(), random() % 30,
                             random() % 2 == 0 ? "\n" : text.substr(random() % text.size(), 40));
            if (test::refusalOf(text).empty()) failures += static_cast<int>(!test::read(text).log.failures.empty());
        }
        QVERIFY(failures > 400);
    }
};

QTEST_APPLESS_MAIN(PastedTest)
#include "pasted_test.moc"
