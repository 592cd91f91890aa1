#include "tests/support/ssh_server.h"

#include <QDir>
#include <QStandardPaths>
#include <fmt/format.h>

#include <filesystem>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace hw::test {
namespace {

int freePort() {
    const int probe = ::socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    auto* general = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const bool found = ::bind(probe, general, size) == 0 && ::getsockname(probe, general, &size) == 0;
    ::close(probe);
    return found ? ntohs(address.sin_port) : 0;
}

void makeExecutable(const std::string& path) { std::filesystem::permissions(path, std::filesystem::perms::owner_all); }

} // namespace

SshServer::SshServer() : m_formerPath(qgetenv("PATH")) {
    const std::string root = m_folder.path();
    const int port = freePort();
    for (const char* key : {"host_key", "user_key"})
        QProcess::execute("ssh-keygen", {"-q", "-t", "ed25519", "-N", "", "-f", m_folder.path(key).c_str()});
    for (const char* folder : {"bin", "hosts-bin"}) std::filesystem::create_directory(m_folder.path(folder));
    m_folder.write("known_hosts", fmt::format("[127.0.0.1]:{} {}", port, bytesOf(m_folder.path("host_key.pub"))));
    m_folder.write("config", fmt::format("Host *\nHostName 127.0.0.1\nPort {1}\nIdentityFile {0}/user_key\n"
                                         "IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {0}/known_hosts\n",
                                         root, port));
    const std::string ssh = QStandardPaths::findExecutable("ssh").toStdString();
    makeExecutable(m_folder.write("bin/ssh", fmt::format("#!/bin/sh\nexec {} -F {}/config \"$@\"\n", ssh, root)));
    const std::string config =
        m_folder.write("sshd_config", fmt::format("ListenAddress 127.0.0.1:{1}\nHostKey {0}/host_key\nPidFile none\n"
                                                  "AuthorizedKeysFile {0}/user_key.pub\nStrictModes no\nUsePAM no\n"
                                                  "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
                                                  "SetEnv PATH={0}/hosts-bin:/usr/bin:/bin HOME={0}\n",
                                                  root, port));
    if (::geteuid() == 0) QDir().mkpath("/run/sshd"); // the service would make it
    m_server.start("/usr/sbin/sshd", {"-D", "-f", config.c_str(), "-E", m_folder.path("log").c_str()});
    const auto listens = [this] {
        return std::filesystem::exists(m_folder.path("log")) &&
               bytesOf(m_folder.path("log")).find("Server listening") != std::string::npos;
    };
    if (!QTest::qWaitFor(listens, 30'000)) qFatal("sshd did not start: install openssh-server");
    qputenv("PATH", QByteArray::fromStdString(root) + "/bin:" + m_formerPath);
    qputenv("XDG_CACHE_HOME", cache().c_str());
    qputenv("XDG_RUNTIME_DIR", m_sockets.path().toUtf8());
}

SshServer::~SshServer() {
    dropConnection();
    m_server.kill();
    m_server.waitForFinished();
    qputenv("PATH", m_formerPath);
}

void SshServer::install(const std::string& script) {
    std::filesystem::remove(m_folder.path("hosts-bin/highwater-cli"));
    if (!script.empty()) makeExecutable(m_folder.write("hosts-bin/highwater-cli", "#!/bin/sh\n" + script + "\n"));
}

void SshServer::lockKey(const QString& passphrase) {
    QProcess::execute("ssh-keygen", {"-q", "-p", "-P", "", "-N", passphrase, "-f", m_folder.path("user_key").c_str()});
}

void SshServer::dropConnection() {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(m_sockets.path().toStdString()))
        if (entry.is_socket()) QProcess::execute("ssh", {"-q", "-O", "exit", "-S", entry.path().c_str(), "cluster"});
}

int SshServer::logins() const {
    return static_cast<int>(QByteArray::fromStdString(bytesOf(m_folder.path("log"))).count("Accepted publickey"));
}

} // namespace hw::test
