#pragma once

#include "core/run/inputs.h"
#include "core/run/remote/host.h"
#include "core/run/remote/host_path.h"

namespace hw {

/// The part of a run that lies on one other host. Its logs are copied, and after that only their new bytes. Its
/// snapshots are digested there if they can be, and one is copied only when its history is needed.
class RemoteRun {
public:
    RemoteRun(const std::string& host, std::optional<RunOptions> options)
        : m_host(std::make_shared<Host>(host)), m_options(std::move(options)) {}

    /// `typed` is the whole of HOST:PATH, with which the files' names begin.
    void addPath(const std::string& typed, const std::string& path) { m_paths.emplace_back(typed, path); }
    /// As they are now. Throws FileError or Cancelled.
    void addTo(Inputs& inputs, Progress& progress);

private:
    enum class Kind : std::uint8_t { Unseen, NoInput, Lines, History, Other };
    struct Entry {
        RemoteFile file;
        std::string name;
        bool named = false;
        Kind kind = Kind::Unseen;
        bool changed = true;      ///< since the listing before
        std::string refusal = {}; ///< why it is no input
    };

    void list(Inputs& inputs, const Progress& progress);
    void digest(const Progress& progress);
    void takeDigests(DigestFile file, std::string_view errors);
    void recognise(Progress& progress);
    [[nodiscard]] bool needsDigests() const;
    [[nodiscard]] bool isCopied(const Entry& entry) const;
    [[nodiscard]] Source sourceOf(const Entry& entry, std::int64_t bytes) const;

    std::shared_ptr<Host> m_host;
    std::optional<RunOptions> m_options;
    std::vector<std::pair<std::string, std::string>> m_paths;
    std::vector<std::string> m_hostsPaths; ///< as it spells them
    std::vector<Entry> m_entries;
    std::chrono::seconds m_clockAhead{};
    bool m_isFirst = true;

    std::string m_program;
    std::optional<std::string> m_programsError;
    /// By path: each snapshot as it was when the digests were made. One of another run has none.
    std::map<std::string, std::pair<RemoteFile, std::optional<Histories::File>>> m_digests;
    std::vector<Warning> m_digestWarnings;
};

} // namespace hw
