#include "app/window/banner.h"
#include "core/run/following/follower.h"
#include "core/run/remote/host_path.h"
#include "core/run/remote/ssh.h"
#include "tests/support/command.h"
#include "tests/support/open_window.h"
#include "tests/support/ssh_server.h"

#include <QJsonArray>
#include <QMessageBox>
#include <fmt/format.h>

#include <fstream>

using namespace hw;

namespace {

std::string thisProgram() {
    return fmt::format("exec {}/../highwater-cli \"$@\"", qPrintable(qApp->applicationDirPath()));
}

std::uintmax_t bytesUnder(const std::string& folder) {
    std::uintmax_t bytes = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder))
        if (entry.is_regular_file()) bytes += entry.file_size();
    return bytes;
}

QJsonValue answerOf(const std::string& command, const std::string& path, const char* key) {
    const test::Ended ended = test::run({command, "--json", path});
    return ended.status == 0 ? ended.json()[key] : QJsonValue(ended.err.c_str());
}

} // namespace

class RemoteTest : public test::OpenWindow {
    Q_OBJECT
    std::unique_ptr<test::SshServer> m_server;
    const std::string m_ranks = test::runFolder("ranks");

private slots:
    void init() { m_server = std::make_unique<test::SshServer>(); }
    void cleanup() {
        stop();
        m_server.reset();
        askForPasswordsWith("");
        qunsetenv("HIGHWATER_CACHE_SIZE");
    }

    void givesTheLocalAnswers_data() {
        QTest::addColumn<QString>("program");
        QTest::newRow("without highwater-cli") << "";
        QTest::newRow("with it") << thisProgram().c_str();
        QTest::newRow("with an older one") << "echo 'highwater: unknown flag --for-ssh' >&2; exit 2";
    }
    void givesTheLocalAnswers() {
        QFETCH(QString, program);
        m_server->install(program.toStdString());
        const std::string demo = test::runFolder("demo");
        QCOMPARE(answerOf("analyze", "cluster:" + m_ranks, "verdict"), answerOf("analyze", m_ranks, "verdict"));
        QCOMPARE(answerOf("fit", "cluster:" + demo, "options"), answerOf("fit", demo, "options"));
        QCOMPARE(m_server->logins(), 1);
    }

    void aSnapshotIsCopiedOnlyWhenAViewNeedsIt() {
        m_server->install(thisProgram());
        QCOMPARE(test::run({"analyze", "cluster:" + m_ranks}).status, 0);
        const std::uintmax_t before = bytesUnder(m_server->cache());
        QVERIFY(before < bytesUnder(m_ranks) / 3);
        start();
        open("cluster:" + m_ranks);
        QCOMPARE(drawnBytesAt("all") > gibibyte, true);
        QVERIFY(bytesUnder(m_server->cache()) > before);
    }

    void aPathStaysAPathAndAHostIsNoOption() {
        test::Scratch scratch;
        const std::string odd = "a b'\"; touch x; $(touch x) `touch x` *\n-x.log";
        const std::string log = scratch.write(odd, "step 1 loss 2\nCUDA out of memory. Tried to allocate 2.00 GiB\n");
        QCOMPARE(answerOf("analyze", "cluster:" + log, "failures").toArray().size(), 1);
        const std::string marker = scratch.path("marker");
        QCOMPARE(test::run({"analyze", "cluster:$(touch " + marker + ")"}).status, 2);
        QVERIFY(!std::filesystem::exists(marker));
        QVERIFY(!hostPathOf("-oProxyCommand=x:run") && !hostPathOf("./a:b"));
        QCOMPARE(hostPathOf("me@[::1]:run")->path, "run");
    }

    void aMissingPathAndAFullCacheAreNamed() {
        VERIFY_CONTAINS(test::run({"analyze", "cluster:/no/such/run"}).err, "cluster:/no/such/run");
        qputenv("HIGHWATER_CACHE_SIZE", "10KiB");
        VERIFY_CONTAINS(test::run({"analyze", "cluster:" + m_ranks}).err, "the cache holds");
    }

    void asksForAPassphraseOnce() {
        m_server->lockKey("open sesame");
        const std::string asked = m_home.path("asked");
        const std::string program = m_home.write("askpass", "#!/bin/sh\necho >>" + asked + "\necho open sesame\n");
        std::filesystem::permissions(program, std::filesystem::perms::owner_all);
        askForPasswordsWith(program);
        for (int i = 0; i < 2; ++i) QCOMPARE(test::run({"analyze", "cluster:" + m_ranks}).status, 0);
        QCOMPARE(test::bytesOf(asked), "\n");
    }

    void followsALogAcrossADroppedConnection() {
        test::Scratch scratch;
        const std::string log = scratch.write("train.log", "step 1 loss 2 peak_mem 1 GiB\n");
        Follower follower({"cluster:" + log}, {}, Follower::Keeps::DigestsOnly);
        Progress progress;
        QCOMPARE(follower.poll(progress)->analysis.lastStep(), 1);
        m_server->dropConnection();
        std::ofstream(log, std::ios::app) << "step 2 loss 2 peak_mem 1 GiB\n";
        QCOMPARE(follower.poll(progress)->analysis.lastStep(), 2);
        QCOMPARE(m_server->logins(), 2);
    }

    void aWorkspaceConnectsOnlyIfTheUserSaysSo() {
        start();
        open("cluster:" + m_ranks);
        const std::string workspace = m_home.path("remote.highwater");
        QVERIFY(m_window->session().save(workspace.c_str()));
        stop();
        m_server->dropConnection();
        start();
        for (const bool agrees : {false, true}) {
            QCOMPARE(m_server->logins(), 1);
            m_window->session().askBeforeConnecting(
                [agrees](const auto& hosts) { return agrees && hosts.at(0) == "cluster"; });
            open(workspace);
            VERIFY_CONTAINS(verdict(), agrees ? "Rollout 4 ran out of memory" : "doc-700100");
        }
    }
};

QTEST_MAIN(RemoteTest)
#include "remote_test.moc"
