#pragma once

#include "core/io/process.h"

#include <functional>

namespace hw {

/// The connection broke, or could not be made. Trying again may help.
class ConnectionLost : public FileError {
public:
    using FileError::FileError;
};

/// The host did not take the user's password or key. Trying again could lock the account.
class ConnectionRefused : public FileError {
public:
    using FileError::FileError;
};

/// From now on, ssh asks for passwords through this program, which it starts with HIGHWATER_ASKPASS set.
void askForPasswordsWith(std::string program);

/// As one word of a POSIX shell, whatever it holds.
std::string shellWord(std::string_view text);

/// Runs scripts on a host through the user's own ssh. All share one connection, so a password is asked for once.
class Ssh {
public:
    explicit Ssh(std::string host) : m_host(std::move(host)) {}

    struct Ending {
        int status = 0;
        std::string errors;
    };
    /// `read` gets what the script prints. Throws FileError, such as those two, or Cancelled.
    Ending run(const std::string& script, const Progress& progress, const std::function<void(ByteStream&)>& read);

private:
    [[nodiscard]] std::vector<std::string> sharingOptions(const Progress& progress) const;

    std::string m_host;
    std::vector<std::string> m_sharing;
};

/// The last line that says something.
std::string lastLineOf(std::string_view errors);

} // namespace hw
