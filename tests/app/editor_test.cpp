#include "tests/support/files.h"
#include "widgets/controls/open_in_editor.h"

#include <QMenu>

using namespace hw;

class EditorTest : public QObject {
    Q_OBJECT

    static QAction* openAction(QMenu& menu, const Frame& frame) {
        addFrameActions(menu, frame);
        return menu.actions().constLast();
    }

private slots:
    void startsTheUsersEditorInTheUsersEnvironment() {
        test::Scratch scratch;
        const std::string source = scratch.write("my model; $HOME.py", "import torch\n");
        const std::string seen = scratch.write("seen", "");
        const std::string editor =
            scratch.write("editor", "printf '<%s>' \"$@\" \"$CHANGED\" \"${ADDED-unset}\" >$SEEN");
        qputenv("SEEN", seen.c_str());
        qputenv("HIGHWATER_EDITOR", ("sh " + editor + " +%l %f").c_str());
        // As the portable download's launcher leaves them.
        qputenv("HIGHWATER_REPLACED", " CHANGED ADDED");
        qputenv("HIGHWATER_OUTER_CHANGED", "the user's");
        qputenv("CHANGED", "the download's");
        qputenv("ADDED", "the download's");

        QMenu menu;
        openAction(menu, {"forward", source, 12})->trigger();
        QTRY_COMPARE(test::bytesOf(seen), "<+12><" + source + "><the user's><unset>");
    }

    void opensOnlySourceFilesOfThisMachine() {
        test::Scratch scratch;
        qputenv("HIGHWATER_EDITOR", "true");
        QMenu menu;
        QVERIFY(openAction(menu, {"forward", scratch.write("model.py", ""), 1})->isEnabled());
        QVERIFY(!openAction(menu, {"forward", scratch.write("model.desktop", ""), 1})->isEnabled());
        QVERIFY(!openAction(menu, {"forward", scratch.path("elsewhere.py"), 1})->isEnabled());
    }
};

QTEST_MAIN(EditorTest)
#include "editor_test.moc"
