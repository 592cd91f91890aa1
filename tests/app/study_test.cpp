#include "app/dialogs/export_dialog.h"
#include "app/window/banner.h"
#include "app/window/drop_targets.h"
#include "tests/support/open_window.h"
#include "widgets/controls/block_colours.h"
#include "widgets/notes/anchors.h"
#include "widgets/notes/notes_panel.h"
#include "widgets/views/segments/segment_view.h"
#include "widgets/views/steps/steps_view.h"
#include "widgets/views/timeline/timeline_view.h"

#include <QCheckBox>
#include <QClipboard>
#include <QLineEdit>
#include <QListWidget>
#include <QMessageBox>
#include <QPushButton>

#include <filesystem>

using namespace hw;
namespace fs = std::filesystem;

/// From opening a run to its report: notes, comparison, export and workspaces.
class StudyTest : public test::OpenWindow {
    Q_OBJECT

    const std::vector<Note>& notes() { return selection().notes().all(); }
    void annotateStep(StepNumber step, const QString& text) {
        click(view<StepsView>(), view<StepsView>().positionOf(step));
        press(Qt::Key_N);
        auto* editor = view<StepsView>().findChild<QLineEdit*>("note");
        QVERIFY(editor != nullptr);
        QTest::keyClicks(editor, text);
        QTest::keyClick(editor, Qt::Key_Return);
        settle();
    }
    static std::string copyOfRun(const QString& name, const std::string& path) {
        fs::create_directories(path);
        fs::copy(test::runFolder(name), path, fs::copy_options::recursive);
        return path;
    }
    static int pixelsOf(const QImage& picture, QColor colour) {
        int count = 0;
        for (int y = 0; y < picture.height(); y += 4)
            for (int x = 0; x < picture.width(); x += 4) count += picture.pixelColor(x, y) == colour ? 1 : 0;
        return count;
    }

private slots:
    void init() { start(); }
    void cleanup() { stop(); }

    void openAnnotateCompareExportAndReopen() {
        test::Scratch scratch;
        drop({copyOfRun("demo", scratch.path("study/crashed"))});
        VERIFY_CONTAINS(verdict(), "Step 19 ran out of memory");
        annotateStep(7, "<b>warm</b> from here");
        QCOMPARE(notes().at(0).at.step, 7);

        drop({copyOfRun("leak", scratch.path("study/leaking"))}, onCompare);
        QCOMPARE(selection().otherRun()->run()->name, "leaking");
        QVERIFY(m_window->findChildren<SegmentView*>().at(1)->isVisible());
        click(view<StepsView>(), view<StepsView>().positionOf(5));
        QCOMPARE(selection().otherRun()->step()->number, 5);

        press(Qt::Key_E, Qt::ControlModifier);
        auto& dialog = view<ExportDialog>();
        QVERIFY(QTest::qWaitFor([&] { return !dialog.preview().isNull(); }, 60'000));
        QVERIFY(dialog.updatesEnabled() && m_window->updatesEnabled());
        QVERIFY(dialog.saveTo(toQt(scratch.path("report.md"))));
        const std::string report = test::bytesOf(scratch.path("report.md"));
        for (const char* part : {"crashed", "leaking", "from here", ".png"}) VERIFY_CONTAINS(report, part);
        QVERIFY(report.find("<b>") == std::string::npos);
        QVERIFY(m_window->session().save(toQt(scratch.path("study/notes.highwater"))));

        stop();
        fs::rename(scratch.path("study"), scratch.path("moved"));
        start();
        drop({scratch.path("moved/notes.highwater")});
        QCOMPARE(selection().step()->number, 5);
        QCOMPARE(selection().otherRun()->run()->name, "leaking");
        QCOMPARE(notes().at(0).text, "<b>warm</b> from here");
        QVERIFY(view<StepsView>().notes().labelOf(0));
    }

    void aNoteIsMovedAndTheMoveUndone() {
        annotateStep(7, "here");
        auto& steps = view<StepsView>();
        const QPoint label = steps.notes().labelOf(0).value_or(QRectF()).center().toPoint();
        const QPoint moved = label + QPoint(steps.positionOf(10).x() - steps.positionOf(7).x(), 0);
        QTest::mousePress(steps.canvas(), Qt::LeftButton, {}, label);
        QTest::mouseMove(steps.canvas(), moved);
        QTest::mouseRelease(steps.canvas(), Qt::LeftButton, {}, moved);
        QCOMPARE(notes().at(0).at.step, 10);
        press(Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(notes().at(0).at.step, 7);
        press(Qt::Key_Z, Qt::ControlModifier);
        QVERIFY(notes().empty());
    }

    void twoRunsDroppedTogetherAreComparedAndCanBeSwapped() {
        drop({test::runFolder("sweep-batch8"), test::runFolder("sweep-batch16")});
        QCOMPARE(selection().otherRun()->run()->name, "sweep-batch16");
        press(Qt::Key_T, Qt::ControlModifier);
        QCOMPARE(selection().run()->name, "sweep-batch16");
        press(Qt::Key_W, Qt::ControlModifier);
        QVERIFY(selection().otherRun() == nullptr);
        QCOMPARE(selection().run()->name, "sweep-batch16");
    }

    void draggingOverARunShowsThreeTargets() {
        drop({test::runFolder("leak")});
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(toQt(test::runFolder("growth")))});
        QDragEnterEvent enter(onCompare, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(m_window.get(), &enter);
        QVERIFY(view<DropTargets>().isVisible());
        QCOMPARE(view<DropTargets>().labels(),
                 QStringList({"Add to this run", "Open on its own", "Compare with this run"}));
        QDragLeaveEvent leave;
        QApplication::sendEvent(m_window.get(), &leave);
        QVERIFY(!view<DropTargets>().isVisible());
    }

    void aDropOnTheLeftAddsToTheRun() {
        drop({test::runFolder("ranks") + "/train.log"});
        QVERIFY(selection().device() == nullptr);
        drop({test::runFolder("ranks")}, onAdd);
        QVERIFY(selection().device() != nullptr && selection().otherRun() == nullptr);
    }

    void theReportShowsTheFailureAndIsNotReadBack() {
        test::Scratch scratch;
        press(Qt::Key_E, Qt::ControlModifier);
        auto& dialog = view<ExportDialog>();
        for (const char* name : {"report.png", "report.pdf", "report.md"})
            QVERIFY(dialog.saveTo(toQt(scratch.path(name))));
        const QImage picture(toQt(scratch.path("report.png")));
        QVERIFY(pixelsOf(picture, theme::failure) > 1000);
        QVERIFY(pixelsOf(picture, besideBlame(theme::colourOf(Category::Parameters))) > 100); // 1% of the plot
        QVERIFY(test::bytesOf(scratch.path("report.pdf")).starts_with("%PDF"));
        QTest::mouseClick(dialog.findChild<QPushButton*>("copy"), Qt::LeftButton);
        QCOMPARE(QApplication::clipboard()->image().size(), picture.size());
        fs::remove(scratch.path("report.pdf"));
        scratch.write("train.log", "step 1 loss 2\n");
        QVERIFY(test::load({scratch.path()})->analysis.facts.columns.contains("loss"));
        QCOMPARE(test::load({scratch.path()})->inputs.size(), 1);
    }

    void exportOpensFromATextField() {
        press(Qt::Key_F, Qt::ControlModifier);
        QVERIFY(qobject_cast<QLineEdit*>(m_window->focusWidget()) != nullptr);
        press(Qt::Key_E, Qt::ControlModifier);
        QVERIFY(m_window->findChild<ExportDialog*>() != nullptr);
    }

    void hidingNamesLeavesNoSampleId() {
        test::Scratch scratch;
        press(Qt::Key_E, Qt::ControlModifier);
        auto& dialog = view<ExportDialog>();
        QVERIFY(dialog.saveTo(toQt(scratch.path("open.md"))));
        VERIFY_CONTAINS(test::bytesOf(scratch.path("open.md")), "700100");
        dialog.findChild<QCheckBox*>("hide")->click();
        QVERIFY(dialog.saveTo(toQt(scratch.path("hidden.md"))));
        VERIFY_CONTAINS(test::bytesOf(scratch.path("hidden.md")), "18,750");
        QVERIFY(test::bytesOf(scratch.path("hidden.md")).find("700100") == std::string::npos);
        QVERIFY(ExportDialog(m_window->session().subject(), m_window.get()).options().hideNames);
    }

    void aNoteOnAChangedInputIsKeptAsDetached() {
        test::Scratch scratch;
        drop({copyOfRun("demo", scratch.path("run"))});
        annotateStep(7, "here");
        fs::remove_all(scratch.path("run"));
        copyOfRun("leak", scratch.path("run"));
        press(Qt::Key_F5);
        QVERIFY(attachmentOf(selection(), notes().at(0).at) == Attachment::Detached);
        QVERIFY(view<NotesPanel>().list().item(0)->text().contains("detached", Qt::CaseInsensitive));
    }

    void closingAsksAboutUnsavedNotes() {
        annotateStep(7, "here");
        QTimer::singleShot(0, this, [this] { view<QMessageBox>().button(QMessageBox::Cancel)->click(); });
        QVERIFY(!m_window->close());
    }

    void unsavedNotesSurviveACrash() {
        annotateStep(7, "before the crash");
        // A crash leaves the copy behind, and nobody holds its lock.
        test::Scratch scratch;
        fs::copy(m_home.path("data"), scratch.path(), fs::copy_options::recursive);
        stop();
        for (const fs::path& file : fs::recursive_directory_iterator(scratch.path()))
            if (file.extension() == ".highwater")
                fs::copy(file, m_home.path("data") / fs::relative(file, scratch.path()));
        start();
        press(Qt::Key_D, Qt::ControlModifier); // the theme's change builds the window anew
        auto* recover = m_window->findChild<QAbstractButton*>("Recover them");
        QVERIFY(recover != nullptr && recover->isVisible());
        recover->click();
        settle();
        QCOMPARE(notes().at(0).text, "before the crash");
        QVERIFY(m_window->isWindowModified());
        press(Qt::Key_D, Qt::ControlModifier);
        QVERIFY(m_window->findChild<Banner*>("recovery") == nullptr);
    }

    void savingReplacesAWorkspaceAndNoInput() {
        test::Scratch scratch;
        scratch.write("run/train.log", "step 1 loss 2\n");
        const std::string skipped = scratch.write("run/weights.bin", std::string(9, '\0'));
        const std::string dataset = scratch.write("lengths.csv", "length\n10\n");
        writeWorkspace({.run = {{scratch.path("run")}}, .view = {.options = {{"whatif.dataset", dataset}}}},
                       scratch.path("run/notes.highwater"));
        drop({scratch.path("run/notes.highwater")});
        for (const std::string& input : {skipped, dataset}) {
            QVERIFY(!m_window->session().save(toQt(input)));
            VERIFY_CONTAINS(m_window->findChild<Banner*>("error")->text().toStdString(), input + ": is an input");
        }
        selection().notes().add({.text = "here"});
        press(Qt::Key_S, Qt::ControlModifier);
        QCOMPARE(readWorkspace(scratch.path("run/notes.highwater")).notes.size(), 1);
    }

    void aWorkspaceOfVersion1OpensWhole() {
        drop({test::fixture("workspaces/version-1.highwater")});
        QCOMPARE(selection().run()->name, "leak");
        QCOMPARE(selection().otherRun()->run()->name, "growth");
        QCOMPARE(selection().step()->number, 5);
        QCOMPARE(notes().size(), 3);
        for (const Note& note : notes()) QVERIFY(attachmentOf(selection(), note.at) == Attachment::Here);
        QVERIFY(view<TimelineView>().notes().labelOf(1).value_or(QRectF()).width() >
                50); // an arrow's text has its room
    }

    void aDamagedOrLaterWorkspaceIsRefusedByName() {
        test::Scratch scratch;
        const std::string whole = test::bytesOf(test::fixture("workspaces/version-1.highwater"));
        for (std::size_t length = 0; length + 2 < whole.size(); length += 37)
            QVERIFY_THROWS_EXCEPTION(FileError, readWorkspace(scratch.write("cut.highwater", whole.substr(0, length))));
        drop({scratch.write("later.highwater", R"({"highwater_workspace": 2})")});
        VERIFY_CONTAINS(m_window->findChild<Banner*>("error")->text().toStdString(), "of version 2");
    }
};

QTEST_MAIN(StudyTest)
#include "study_test.moc"
