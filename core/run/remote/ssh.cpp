#include "core/run/remote/ssh.h"

#include "core/io/file_cache.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <unistd.h>

namespace hw {
namespace {

/// A login script may print anything before it.
constexpr std::string_view startOfOutput = "highwater begins here\n";

std::string& askingProgram() {
    static std::string program;
    return program;
}

Variables environmentOfSsh() {
    Variables variables = usersEnvironment();
    if (askingProgram().empty()) return variables;
    variables["SSH_ASKPASS"] = askingProgram();
    variables["SSH_ASKPASS_REQUIRE"] = "force";
    variables["HIGHWATER_ASKPASS"] = "1";
    return variables;
}

bool skipToOutput(ByteStream& stream) {
    constexpr std::size_t longestGreeting = std::size_t{1} << 20;
    std::string seen;
    for (char next = 0; !seen.ends_with(startOfOutput); seen += next)
        if (seen.size() > longestGreeting || stream.read({&next, 1}) == 0) return false;
    return true;
}

} // namespace

void askForPasswordsWith(std::string program) { askingProgram() = std::move(program); }

std::string shellWord(std::string_view text) {
    std::string word = "'";
    for (const char c : text) word += c == '\'' ? R"('\'')" : std::string(1, c);
    return word + "'";
}

std::string lastLineOf(std::string_view errors) {
    errors = trimmed(errors);
    return boundedName(trimmed(errors.substr(errors.rfind('\n') + 1)));
}

/// A connection that the user's config shares may be open already, and past its second factor.
std::vector<std::string> Ssh::sharingOptions(const Progress& progress) const {
    constexpr std::size_t longestConfig = std::size_t{1} << 20;
    static const Pattern ownPath = R"((?m)^controlpath )";
    static const Pattern persists = R"((?m)^controlpersist (?:yes|\d))";
    Process asked({"ssh", "-G", "--", m_host}, "", environmentOfSsh(), progress);
    const std::string config = readUpTo(asked, longestConfig);
    asked.finish();
    std::vector<std::string> options{"-oControlMaster=auto"};
    if (!persists.foundIn(config)) options.emplace_back("-oControlPersist=10m");
    if (ownPath.foundIn(config)) return options;
    // A socket's path must be short.
    const char* runtime = std::getenv("XDG_RUNTIME_DIR");
    static const Pattern usable = R"(^/[\w/.\-]{1,30}$)";
    const std::filesystem::path parent = runtime != nullptr && usable.foundIn(runtime) ? runtime : "/tmp";
    options.push_back("-oControlPath=" +
                      (privateFolder(parent / fmt::format("highwater-{}", ::geteuid())) / "%C").string());
    return options;
}

Ssh::Ending Ssh::run(const std::string& script, const Progress& progress,
                     const std::function<void(ByteStream&)>& read) {
    constexpr int failureOfSsh = 255;
    static const Pattern refusal =
        "Permission denied|[Hh]ost key verification|Too many authentication|Bad configuration|bad configuration";
    try {
        if (m_sharing.empty()) m_sharing = sharingOptions(progress);
        std::vector<std::string> arguments{"ssh",
                                           "-T",
                                           "-x",
                                           "-oRemoteCommand=none",
                                           "-oClearAllForwardings=yes",
                                           "-oPermitLocalCommand=no",
                                           "-oServerAliveInterval=15"};
        arguments.insert(arguments.end(), m_sharing.begin(), m_sharing.end());
        // The script goes to sh as its input, so the user's login shell never sees a path.
        arguments.insert(arguments.end(), {"--", m_host, "sh"});
        Process ssh(std::move(arguments),
                    fmt::format("{{ printf {}; {}\n}} </dev/null\n", shellWord(startOfOutput), script),
                    environmentOfSsh(), progress);
        const bool began = skipToOutput(ssh);
        std::exception_ptr cut;
        try {
            if (began) read(ssh);
        } catch (const Truncated&) {
            cut = std::current_exception();
        }
        const Ending ending{ssh.finish(), ssh.errors()};
        const std::string cause = lastLineOf(ending.errors);
        if (!began && (ending.status != failureOfSsh || refusal.foundIn(ending.errors)))
            throw ConnectionRefused(m_host, cause.empty() ? "it runs no shell for ssh" : cause);
        if (!began || ending.status == failureOfSsh || ending.status < 0)
            throw ConnectionLost(m_host, cause.empty() ? "the connection was lost" : cause);
        if (cut && ending.status == 0) std::rethrow_exception(cut);
        return ending;
    } catch (const BadInput& error) {
        throw FileError(m_host, error.what());
    }
}

} // namespace hw
