#include "core/run/file_names.h"
#include "tests/support/command.h"
#include "tests/support/open_window.h"
#include "widgets/views/changes/changes_panel.h"
#include "widgets/views/runs/runs_panel.h"

#include <QJsonArray>
#include <QLabel>
#include <QTableView>
#include <QTreeWidget>
#include <fmt/core.h>

using namespace hw;

namespace {

std::vector<std::string> sweepIn(const test::Scratch& scratch) {
    std::vector<std::string> paths;
    for (const char* size : {"8", "16", "24"}) {
        paths.push_back(scratch.path(std::string("try-") + size));
        std::filesystem::copy(test::runFolder(QString("sweep-batch") + size), paths.back());
    }
    return paths;
}

} // namespace

class ManyRunsTest : public test::OpenWindow {
    Q_OBJECT
    QTableView& table() { return view<RunsPanel>().table(); }
    QPoint placeOf(int row, int column) { return table().visualRect(table().model()->index(row, column)).center(); }
    std::string shown() {
        return selection().run()->name +
               (selection().otherRun() != nullptr ? " " + selection().otherRun()->run()->name : "");
    }

private slots:
    void compareListsEachRunWithWhatDiffers() {
        const test::Scratch scratch;
        const std::vector<std::string> paths = sweepIn(scratch);
        const QJsonObject json = test::run({"compare", "--json", paths[1], paths[0], paths[2]}).json();
        const QJsonValue first = json["runs"][0];
        QCOMPARE(first["name"], "try-16");
        QCOMPARE(first["settings"]["batch size (inferred)"], "16");
        QCOMPARE(first["peak_allocated_bytes"],
                 test::truthOf("sweep-batch16")["steps"].toArray().last()["peak_allocated_bytes"]);
        QCOMPARE(json["runs"][2]["cause"], "none");
        QCOMPARE(test::run({"compare", "--json", scratch.path()}).json()["runs"].toArray().size(), 3);
        QCOMPARE(test::run({"compare", "--json", paths[0], paths[1]}).json()["runs"].toArray().size(), 2);
        QCOMPARE(test::run({"compare", paths[0], paths[1], paths[2], "--fail-above", "2%"}).status, 2);
    }

    void planFindsTheSettingOrSaysThatItCannot() {
        const test::Scratch scratch;
        const std::vector<std::string> paths = sweepIn(scratch);
        const QJsonObject typed =
            test::run({"plan", "--json", "--card", "80GB", "8=" + paths[0], "16=" + paths[1], "24=" + paths[2]}).json();
        QVERIFY(typed["largest_that_fits"].toInt() > 16);
        QCOMPARE(test::run({"plan", "--json", "--card", "80GB", paths[0], paths[1], paths[2]}).json(), typed);
        VERIFY_CONTAINS(test::run({"plan", paths[0], test::runFolder("sweep-batch8")}).err, "VALUE=PATH");
    }

    void theFoldersOfOneRunAreNoSweep() {
        test::Scratch scratch;
        const std::string snapshot = test::bytesOf(test::runFolder("demo") + "/snapshot.pickle.zst");
        for (const std::string part : {"rank", "node", "step_"})
            for (const char* number : {"0", "1", "2"}) {
                const std::string folder = fmt::format("{0}/{0}{1}", part, number);
                std::filesystem::create_directories(scratch.path(folder));
                scratch.write(folder + "/snapshot.pickle.zst", snapshot);
                QVERIFY(runsAmong({scratch.path(part)}).empty());
            }
    }

    void anyTwoBecomeAAndBAndAWorkspaceKeepsAll() {
        start();
        const test::Scratch scratch;
        sweepIn(scratch);
        m_window->session().open(openingOfMany({{scratch.path()}, false, {.gpuSize = gibibyte * 80}}));
        settle();
        QVERIFY(view<RunsPanel>().isVisible());
        VERIFY_CONTAINS(m_window->findChild<QLabel*>("runs.summary")->text().toStdString(),
                        "The largest batch size that fits is");
        QCOMPARE(table().model()->index(2, 3).data(), "No failure");
        QVERIFY(std::ranges::none_of(selection().runs().study()->runs,
                                     [](const RunPtr& run) { return run->kept != nullptr; }));
        QTest::mouseClick(table().viewport(), Qt::LeftButton, {}, placeOf(1, 2));
        settle();
        QCOMPARE(shown(), "try-16");
        QVERIFY(drawnBytesAt("all") > gibibyte);
        QTest::mouseClick(table().viewport(), Qt::LeftButton, {}, placeOf(0, 1));
        settle();
        QCOMPARE(shown(), "try-16 try-8");
        QTest::mousePress(table().viewport(), Qt::LeftButton, {}, placeOf(0, 2));
        QTest::mouseRelease(table().viewport(), Qt::LeftButton, {}, placeOf(2, 2));
        settle();
        QCOMPARE(shown(), "try-8 try-24");

        QVERIFY(m_window->session().save(m_home.path("all.highwater").c_str()));
        open(test::runFolder("demo"));
        QVERIFY(selection().runs().study() == nullptr);
        drop({scratch.path()});
        QCOMPARE(table().model()->rowCount(), 3);
        open(m_home.path("all.highwater"));
        QCOMPARE(shown(), "try-8 try-24");
        QCOMPARE(table().model()->rowCount(), 3);
        stop();
    }

    void aRowOfTheComparisonLeadsToTheBlocksOfBoth() {
        start();
        drop({test::runFolder("sweep-batch8"), test::runFolder("sweep-batch16")});
        auto* list = view<ChangesPanel>().findChild<QTreeWidget*>();
        QTreeWidgetItem* row = list->findItems("Activations", Qt::MatchRecursive).at(0);
        list->scrollToItem(row);
        QTest::mouseClick(list->viewport(), Qt::LeftButton, {}, list->visualItemRect(row).center());
        settle();
        for (const Selection* each : {&selection(), selection().otherRun()})
            QVERIFY(std::ranges::count(each->lookup().highlight()->ofBlock, true) > 100);
        stop();
    }
};

QTEST_MAIN(ManyRunsTest)
#include "many_runs_test.moc"
