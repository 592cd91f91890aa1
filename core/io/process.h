#pragma once

#include "core/base/progress.h"
#include "core/io/byte_stream.h"

#include <map>
#include <vector>

namespace hw {

using Variables = std::map<std::string, std::string>;

/// The environment as it was before packaging/portable/launcher pointed it at the download's own files.
Variables usersEnvironment();

/// Another program, whose standard output this reads. It is stopped if it is still running when this goes.
/// Throws BadInput, or Cancelled while it waits.
class Process final : public ByteStream {
public:
    /// No shell sees the arguments.
    Process(std::vector<std::string> arguments, std::string_view input, const Variables& environment,
            const Progress& progress);
    ~Process() override;

    std::size_t read(std::span<char> buffer) override;
    /// Passes over the rest of its output, and returns its exit status, or -1 if a signal ended it.
    int finish();
    /// The start of what it wrote to standard error.
    [[nodiscard]] std::string errors() const;

private:
    const Progress& m_progress;
    std::shared_ptr<class Descriptor> m_errors;
    std::unique_ptr<Descriptor> m_output;
    int m_id = 0; ///< 0 once it has ended
    int m_status = -1;
};

} // namespace hw
