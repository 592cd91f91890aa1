#include "app/dialogs/data_export_dialog.h"
#include "tests/support/open_window.h"

#include <QAbstractButton>
#include <QFileDialog>
#include <QJsonArray>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>

using namespace hw;

class ExportDialogTest : public test::OpenWindow {
    Q_OBJECT

    void openDialog() { press(Qt::Key_E, Qt::ControlModifier | Qt::ShiftModifier); }
    template <class Widget = QAbstractButton> Widget* part(const char* name) {
        return view<DataExportDialog>().findChild<Widget*>(name);
    }
    void choose(const char* name) { QTest::mouseClick(part(name), Qt::LeftButton, {}, {8, part(name)->height() / 2}); }
    std::string status() { return part<QLabel>("status")->text().toStdString(); }
    void save(const std::string& path) {
        view<DataExportDialog>().saveTo(toQt(path));
        QVERIFY(QTest::qWaitFor([&] { return !status().empty(); }, 60'000));
    }

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

    void writesTheChosenStepsAsASnapshot() {
        openDialog();
        choose("excerpt.pickle");
        choose("some");
        QTest::keyClick(part<QSpinBox>("first"), Qt::Key_Down);
        save(m_home.path("a.pickle"));
        VERIFY_CONTAINS(status(), "Wrote steps 17 to 19");
        QCOMPARE(test::load({m_home.path("a.pickle")})->analysis.devices.at(0).steps.size(), 3);
    }

    void writesTheSelectedMoment() {
        selection().selectStepNumber(4);
        settle();
        openDialog();
        choose("stacks.folded");
        QVERIFY(!part("some")->isEnabled());
        save(m_home.path("a.folded"));
        qint64 sum = 0;
        for (const QString& line : toQt(test::bytesOf(m_home.path("a.folded"))).split('\n'))
            sum += line.section(' ', -1).toLongLong();
        QCOMPARE(sum, test::truthOf("demo").value("steps")[3]["peak_allocated_bytes"].toInteger());
    }

    void enterAsksWhereToSave() {
        openDialog();
        QTest::keyClick(part("trace.json"), Qt::Key_Return);
        const auto* chooser = view<DataExportDialog>().findChild<QFileDialog*>();
        QVERIFY(chooser != nullptr);
        QCOMPARE(chooser->defaultSuffix(), "json");
    }

    void cancellingLeavesTheOldFile() {
        const std::string path = m_home.write("trace.json", "as it was");
        openDialog();
        view<DataExportDialog>().saveTo(toQt(path));
        for (QPushButton* button : view<DataExportDialog>().findChildren<QPushButton*>())
            if (button->text() == "Cancel") QTest::mouseClick(button, Qt::LeftButton);
        QCOMPARE(status(), "Cancelled.");
        delete &view<DataExportDialog>(); // waits for the job
        QCOMPARE(test::bytesOf(path), "as it was");
    }

    void saysWhyItCannotWrite() {
        openDialog();
        save(m_home.path("missing/trace.json"));
        VERIFY_CONTAINS(status(), "missing/trace.json: cannot write");
        QVERIFY(part("trace.json")->isEnabled());
    }

    void replacesNoInputOfTheOtherRun() {
        const std::string log = m_home.write("other.log", "step 1 loss 2\n");
        m_window->session().compareWith({log});
        settle();
        openDialog();
        save(log);
        VERIFY_CONTAINS(status(), "other.log: is an input");
        QCOMPARE(test::bytesOf(log), "step 1 loss 2\n");
    }

    void offersOnlyTheStepsOfALog() {
        m_window->openPaths({toQt(test::fixture("logs/plain.log"))});
        settle();
        openDialog();
        QVERIFY(part("steps.csv")->isChecked());
        for (const char* name : {"trace.json", "excerpt.pickle", "stacks.folded", "blocks.csv", "sites.csv"})
            QVERIFY2(!part(name)->isEnabled(), name);
        save(m_home.path("steps.csv"));
        QVERIFY(test::bytesOf(m_home.path("steps.csv")).starts_with("rank,device,step,"));
    }
};

QTEST_MAIN(ExportDialogTest)
#include "export_dialog_test.moc"
