#include "core/io/platform.h"
#include "core/io/sink.h"
#include "tests/support/files.h"

#include <QDir>
#include <QScopeGuard>

using namespace hw;

class PlatformTest : public QObject {
    Q_OBJECT
private slots:
    void theOldFileStaysUntilTheNewOneIsWhole() {
        test::Scratch scratch;
        const std::string path = scratch.write("a", "old");
        const std::string piece(3'000'000, 'x');
        std::string meanwhile;
        const auto givingUp = [&](const Sink& sink) {
            sink(piece);
            throw Cancelled();
        };
        QVERIFY_THROWS_EXCEPTION(Cancelled, streamAtomically(path, givingUp));
        streamAtomically(path, [&](const Sink& sink) {
            sink(piece);
            meanwhile = test::bytesOf(path);
            sink("end");
        });
        QCOMPARE(meanwhile, "old");
        QVERIFY(test::bytesOf(path) == piece + "end");
        QCOMPARE(QDir(QString::fromStdString(scratch.path())).entryList(QDir::Files | QDir::Hidden), QStringList{"a"});
    }

    void aMissingTemporaryFolderIsNamed() {
        const test::Scratch scratch;
        const auto restore = qScopeGuard([former = qgetenv("TMPDIR")] { qputenv("TMPDIR", former); });
        qputenv("TMPDIR", QByteArray::fromStdString(scratch.path("gone")));
        std::string refusal;
        try {
            const Spool spool;
        } catch (const BadInput& error) {
            refusal = error.what();
        }
        VERIFY_CONTAINS(refusal, "gone (TMPDIR names another folder): No such file");
    }
};

QTEST_GUILESS_MAIN(PlatformTest)
#include "platform_test.moc"
