#include "core/io/process.h"

#include "core/io/descriptor.h"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>

#ifdef __APPLE__
extern char** environ;
#endif

namespace hw {
namespace {

std::vector<char*> pointersTo(std::vector<std::string>& texts) {
    std::vector<char*> pointers;
    pointers.reserve(texts.size() + 1);
    for (std::string& text : texts) pointers.push_back(text.data());
    pointers.push_back(nullptr);
    return pointers;
}

} // namespace

Variables usersEnvironment() {
    Variables variables;
    for (char** entry = environ; *entry != nullptr; ++entry)
        if (const std::string_view text = *entry; text.find('=') != std::string_view::npos)
            variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
    std::istringstream replaced(variables["HIGHWATER_REPLACED"]);
    variables.erase("HIGHWATER_REPLACED");
    for (std::string name; replaced >> name;) {
        variables.erase(name);
        if (const auto saved = variables.extract("HIGHWATER_OUTER_" + name)) variables[name] = saved.mapped();
    }
    return variables;
}

// Its input and its errors are files, so that neither can fill a pipe, and a helper that it leaves behind holds none.
Process::Process(std::vector<std::string> arguments, std::string_view input, const Variables& environment,
                 const Progress& progress)
    : m_progress(progress), m_errors(namelessFile()) {
    const std::shared_ptr<Descriptor> given = namelessFile();
    given->write(input);
    ::lseek(given->number(), 0, SEEK_SET);
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) throwSystemError();
    m_output = std::make_unique<Descriptor>(ends[0]);
    const Descriptor written(ends[1]);
    for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);

    std::vector<std::string> variables;
    for (const auto& [name, value] : environment) variables.emplace_back(name).append("=").append(value);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, given->number(), STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, written.number(), STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, m_errors->number(), STDERR_FILENO);
    const int error = ::posix_spawnp(&m_id, arguments.front().c_str(), &actions, nullptr, pointersTo(arguments).data(),
                                     pointersTo(variables).data());
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw BadInput(arguments.front() + " cannot be started: " + std::generic_category().message(error));
}

Process::~Process() {
    if (m_id == 0) return;
    m_output.reset();
    // It gets a moment to put the terminal back as it was.
    constexpr int moments = 20;
    constexpr int milliseconds = 5;
    ::kill(m_id, SIGTERM);
    for (int waited = 0; ::waitpid(m_id, nullptr, waited < moments ? WNOHANG : 0) == 0; ++waited) {
        ::poll(nullptr, 0, milliseconds);
        if (waited + 1 == moments) ::kill(m_id, SIGKILL);
    }
}

std::size_t Process::read(std::span<char> buffer) {
    constexpr int milliseconds = 30;
    while (true) {
        m_progress.throwIfCancelled();
        if (pollfd output{m_output->number(), POLLIN, 0}; ::poll(&output, 1, milliseconds) <= 0) continue;
        const ssize_t count = ::read(m_output->number(), buffer.data(), buffer.size());
        if (count >= 0) return static_cast<std::size_t>(count);
        if (errno != EINTR) throwSystemError();
    }
}

int Process::finish() {
    std::array<char, 4096> rest{};
    while (read(rest) > 0) {
    }
    if (int status = 0; m_id != 0 && ::waitpid(m_id, &status, 0) == m_id && WIFEXITED(status))
        m_status = WEXITSTATUS(status);
    m_id = 0;
    return m_status;
}

std::string Process::errors() const {
    std::string text(std::size_t{1} << 16, '\0');
    text.resize(
        static_cast<std::size_t>(std::max<ssize_t>(0, ::pread(m_errors->number(), text.data(), text.size(), 0))));
    return text;
}

} // namespace hw
