#include "core/run/following/follower.h"
#include "tests/support/command.h"
#include "tests/support/open_window.h"
#include "widgets/views/steps/steps_view.h"

#include <fmt/format.h>

#include <fstream>
#include <future>
#include <random>

using namespace hw;

namespace {

constexpr std::string_view failure = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n";

std::string steps(int first, int last, double leakGib = 0) {
    std::string lines;
    for (int step = first; step <= last; ++step)
        lines += fmt::format("step {} loss 1.5 peak_mem {:.2f} GiB\n", step, 10 + leakGib * step);
    return lines;
}

void append(const std::string& path, std::string_view text) { std::ofstream(path, std::ios::app) << text; }

/// Polls until nothing changes any more, since a file that has just changed may be held back.
class Job {
public:
    explicit Job(const std::string& path) : m_follower({path}, {}, Follower::Keeps::DigestsOnly) {}

    const Run& now() {
        do {
            if (RunPtr run = m_follower.poll(m_progress)) m_run = std::move(run);
        } while (m_follower.awaitsFile() && (QTest::qSleep(50), true));
        return *m_run;
    }

private:
    Follower m_follower;
    Progress m_progress;
    RunPtr m_run;
};

std::vector<std::pair<StepNumber, std::optional<Bytes>>> peaksOf(const Run& run) {
    std::vector<std::pair<StepNumber, std::optional<Bytes>>> peaks;
    peaks.reserve(run.analysis.logged.steps.size());
    for (const auto& [number, step] : run.analysis.logged.steps) peaks.emplace_back(number, step.peakAllocated);
    return peaks;
}

} // namespace

class FollowingTest : public test::OpenWindow {
    Q_OBJECT
private slots:
    void aLogThatComesInAnyPiecesEndsAsIfReadWhole() {
        std::mt19937 random(7);
        for (const char* name : {"demo", "ranks", "trainer"}) {
            const std::string text = test::bytesOf(test::runFolder(name) + "/train.log");
            test::Scratch scratch;
            std::size_t written = text.size() / 2;
            const std::string log = scratch.write("train.log", text.substr(0, written));
            Job job(log);
            for (std::size_t piece = 0; written < text.size(); written += piece) {
                job.now();
                piece = 1 + random() % (text.size() / 40);
                append(log, text.substr(written, piece));
            }
            const RunPtr whole = test::load({log});
            QCOMPARE(peaksOf(job.now()), peaksOf(*whole));
            QCOMPARE(job.now().analysis.failures.size(), whole->analysis.failures.size());
            QCOMPARE(job.now().analysis.verdict.cause, whole->analysis.verdict.cause);
        }
    }

    void halfALineIsNoFigure() {
        test::Scratch scratch;
        const std::string log = scratch.write("train.log", steps(1, 3));
        Job job(log);
        job.now();
        append(log, "step 4 loss 1.5 peak_mem 1");
        QCOMPARE(job.now().analysis.lastStep(), 3);
        append(log, "2.00 GiB\n");
        QCOMPARE(peaksOf(job.now()).back().second, gibibyte * 12);
    }

    void aRotatedLogKeepsItsStepsAndARestartForgetsTheFailure() {
        test::Scratch scratch;
        const std::string log = scratch.write("train.log", steps(1, 10));
        Job job(log);
        job.now();
        std::filesystem::rename(log, log + ".1");
        scratch.write("train.log", steps(11, 12));
        QCOMPARE(peaksOf(job.now()).size(), 12U);
        append(log, failure);
        QVERIFY(job.now().analysis.failure() != nullptr);
        scratch.write("train.log", steps(1, 2));
        QVERIFY(job.now().analysis.failure() == nullptr);
        QCOMPARE(job.now().analysis.lastStep(), 2);
    }

    void aHalfWrittenSnapshotLeavesTheLastWholeOne() {
        test::Scratch scratch;
        const std::string snapshot = test::bytesOf(test::runFolder("demo") + "/snapshot.pickle.zst");
        scratch.write("snapshot.pickle.zst", snapshot);
        Follower follower({scratch.path()}, {}, Follower::Keeps::DigestsOnly);
        Progress progress;
        QVERIFY(follower.poll(progress)->analysis.failure() != nullptr);
        scratch.write("snapshot.pickle.zst", snapshot.substr(0, snapshot.size() / 2));
        QVERIFY(follower.poll(progress) == nullptr);
    }

    void watchPrintsEachChangeAndExitsByTheEnd_data() {
        QTest::addColumn<QString>("rest");
        QTest::addColumn<QString>("until");
        QTest::addColumn<QString>("state");
        QTest::addColumn<int>("status");
        QTest::newRow("failure") << failure.data() << "failure" << "failed" << 1;
        QTest::newRow("risk") << steps(4, 60, 0.3).c_str() << "risk" << "at_risk" << 1;
        QTest::newRow("end") << "Training finished.\n" << "risk" << "ended" << 0;
    }
    void watchPrintsEachChangeAndExitsByTheEnd() {
        QFETCH(QString, rest);
        QFETCH(QString, until);
        test::Scratch scratch;
        const std::string log = scratch.write("train.log", steps(1, 3, 0.3));
        auto watch = std::async(std::launch::async, [&] {
            return test::run(
                {"watch", log, "--json", "--card", "40GiB", "--until", until.toStdString(), "--silence", "60s"});
        });
        QTest::qSleep(300);
        append(log, rest.toStdString());
        const test::Ended ended = watch.get();
        const QByteArray last = QByteArray::fromStdString(ended.out).trimmed().split('\n').last();
        QTEST(QJsonDocument::fromJson(last)["state"].toString(), "state");
        QTEST(ended.status, "status");
    }

    void watchGivesUpOnASilentJob() {
        test::Scratch scratch;
        const test::Ended ended = test::run({"watch", scratch.write("train.log", steps(1, 3)), "--silence", "1s"});
        QCOMPARE(ended.status, 1);
        VERIFY_CONTAINS(ended.out, "Running, at step 3.");
        VERIFY_CONTAINS(ended.out, "Silent: the job has written nothing in");
    }

    void theWindowTurnsAmberAndKeepsThePlace() {
        start();
        test::Scratch scratch;
        const std::string log = scratch.write("train.log", steps(1, 40));
        m_window->session().open({{.run = {.paths = {log}, .options = {.gpuSize = gibibyte * 40}}}, {}});
        settle();
        auto& plot = view<StepsView>();
        click(plot, plot.positionOf(20));
        const QPoint at = plot.positionOf(20);
        QWheelEvent wheel(at, plot.canvas()->mapToGlobal(at), {}, {0, 240}, Qt::NoButton, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(plot.canvas(), &wheel);
        const Span zoom = plot.visibleSpan();
        QVERIFY(zoom.length() < 35);
        for (int step = 41; step <= 140; ++step)
            append(log, fmt::format("step {} loss 1.5 peak_mem {:.2f} GiB\n", step, 10 + 0.15 * (step - 40)));
        QTRY_VERIFY_WITH_TIMEOUT(verdict().find("will probably run out of memory") != std::string::npos, 30'000);
        VERIFY_CONTAINS(verdict(), "At risk");
        QCOMPARE(selection().step()->number, 20);
        QCOMPARE(plot.visibleSpan().low, zoom.low);
        QCOMPARE(plot.visibleSpan().high, zoom.high);
        VERIFY_CONTAINS(m_window->session().following().status().toStdString(), "step 140 came");
        stop();
    }
};

QTEST_MAIN(FollowingTest)
#include "following_test.moc"
