#pragma once

#include "tests/support/files.h"

#include <QProcess>

namespace hw::test {

/// The system's sshd on a loopback port, with keys of its own. While it lives, `ssh` knows it as the host "cluster",
/// and reads no other config.
class SshServer {
public:
    SshServer();
    SshServer(const SshServer&) = delete;
    SshServer& operator=(const SshServer&) = delete;
    ~SshServer();

    /// Puts a shell script on the host's PATH as highwater-cli. An empty one takes it away.
    void install(const std::string& script);
    /// From now on, the user's key needs this passphrase.
    void lockKey(const QString& passphrase);
    /// Ends the shared connection, as a network fault would.
    void dropConnection();
    [[nodiscard]] int logins() const;
    [[nodiscard]] std::string cache() const { return m_folder.path("cache"); }

private:
    Scratch m_folder;
    QTemporaryDir m_sockets{"/tmp/hw-XXXXXX"};
    QByteArray m_formerPath;
    QProcess m_server;
};

} // namespace hw::test
