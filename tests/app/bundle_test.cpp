#include "app/dialogs/bundle_dialog.h"
#include "core/io/decompress.h"
#include "core/run/bundles/bundle_file.h"
#include "tests/support/command.h"
#include "tests/support/open_window.h"
#include "widgets/notes/anchors.h"
#include "widgets/views/timeline/timeline_view.h"

#include <QLabel>
#include <QPushButton>

#include <random>

using namespace hw;

namespace {

QJsonValue verdictOf(const std::string& path) { return test::run({"analyze", "--json", path}).json()["verdict"]; }

} // namespace

class BundleTest : public test::OpenWindow {
    Q_OBJECT
    std::string bundleOf(const std::string& run, std::vector<std::string> flags = {}) {
        std::string path = m_home.path("run.highwater");
        flags.insert(flags.begin(), {"export", run, "--to", "bundle", "-o", path});
        const test::Ended ended = test::run(flags);
        return ended.status == 0 && ended.out.starts_with("The bundle contains:") ? path : ended.err;
    }

private slots:
    void givesTheSameVerdictAndTheSameBlocks() {
        for (const char* name : {"demo", "ranks", "fragmentation", "hook-slow-leak", "sweep-batch8"}) {
            const std::string run = test::runFolder(name);
            const std::string bundle = bundleOf(run);
            QCOMPARE(verdictOf(bundle), verdictOf(run));
            QCOMPARE(test::run({"export", bundle, "--to", "folded", "-o", "-"}).out.empty(), false);
        }
        const std::string demo = test::runFolder("demo");
        QCOMPARE(test::run({"fit", "--json", bundleOf(demo)}).json()["options"],
                 test::run({"fit", "--json", demo}).json()["options"]);
    }

    void versionOneStillOpens() {
        const RunPtr run = test::load({test::fixture("workspaces/bundle-1.highwater")});
        QCOMPARE(run->analysis.verdict.cause, cause::outlierSample);
        Progress progress;
        const Moment failure = focusOfVerdict(run->analysis);
        QCOMPARE(run->history(failure.recording, progress)->events().action[failure.event], Action::OutOfMemory);
    }

    void hiddenNamesLeaveNoIdAndNoFolder() {
        const std::string bundle = bundleOf(test::runFolder("demo"), {"--hide-names"});
        const std::string history = readBundle(*openFile(bundle)).history;
        const std::string stored =
            readUpTo(*decompressed(openMemory(history)), SIZE_MAX >> 8U) + test::run({"analyze", "--json", bundle}).out;
        VERIFY_CONTAINS(stored, "has 18,750 tokens");
        VERIFY_CONTAINS(stored, "train.py");
        for (const char* secret : {"doc-700100", "/workspace/", "samples.jsonl"})
            QVERIFY2(stored.find(secret) == std::string::npos, secret);
    }

    void aDamagedOneIsRefusedByName() {
        const std::string whole = test::bytesOf(test::fixture("workspaces/bundle-1.highwater"));
        VERIFY_CONTAINS(test::run({"analyze", m_home.write("cut.highwater", whole.substr(0, 5000))}).err,
                        "cut.highwater: a damaged bundle");
        std::mt19937 random(1);
        for (int i = 0; i < 40; ++i) {
            std::string changed = whole;
            changed[random() % (i % 2 == 0 ? 60 : whole.size())] = static_cast<char>('0' + random() % 10);
            const int status =
                test::run({"export", m_home.write("odd.highwater", changed), "--to", "folded", "-o", "-"}).status;
            QVERIFY(status == 0 || status == 2);
        }
    }

    void theWindowSaysWhatItContainsAndTheNotesArrive() {
        start();
        const EventId event = selection().moment()->event;
        Anchor at = anchorIn(selection(), "timeline");
        at.event = event;
        selection().notes().load({{.text = "look here", .at = at}});
        BundleDialog dialog(selection().run(), m_window->session().workspace(), nullptr);
        QTRY_VERIFY_WITH_TIMEOUT(dialog.findChild<QPushButton*>("save")->isEnabled(), 60'000);
        VERIFY_CONTAINS(dialog.findChild<QLabel*>("contents")->text().toStdString(), "1 note.");
        dialog.saveTo(m_home.path("demo.highwater").c_str());
        open(m_home.path("demo.highwater"));
        VERIFY_CONTAINS(verdict(), "doc-700100");
        QCOMPARE(attachmentOf(selection(), selection().notes().all().at(0).at), Attachment::Here);
        QCOMPARE(selection().moment()->event, event);
        QVERIFY(view<TimelineView>().placeholder().isEmpty() && drawnBytesAt("all") > gibibyte);
        QVERIFY(!m_window->session().save(m_home.path("demo.highwater").c_str()));
        stop();
    }

    void theProgramWithoutQtWritesMarkdown() {
        QCOMPARE(test::run({"report", "--demo", "-o", m_home.path("report.md")}).status, 0);
        const std::string text = test::bytesOf(m_home.path("report.md"));
        for (const char* part : {"doc-700100", "| As it is |", "```python", "The failing call"})
            VERIFY_CONTAINS(text, part);
        QVERIFY(text.find("![") == std::string::npos);
    }
};

QTEST_MAIN(BundleTest)
#include "bundle_test.moc"
