#include "core/run/remote/remote_run.h"

#include "core/io/line_reader.h"
#include "core/model/format.h"
#include "core/text/text.h"

namespace hw {
namespace {

/// Enough for the first block of a compressed file.
constexpr std::int64_t longHead = 1 << 20;
/// A checkpoint looks like a file of rollouts until it has been read.
constexpr Bytes largestUnnamedArchive = mebibyte * 64;

} // namespace

void RemoteRun::list(Inputs& inputs, const Progress& progress) {
    std::map<std::string, Entry> before;
    for (const Entry& entry : m_entries) before[entry.file.path] = entry;
    std::vector<Entry> entries;
    std::set<std::string> seen;
    m_hostsPaths.clear();
    for (const auto& [typed, path] : m_paths) {
        const Host::Listing listing = m_host->list(path, progress);
        const auto nameOf = [&, &start = typed](std::string_view file) {
            file.remove_prefix(listing.path.size());
            if (file.starts_with('/') && (start.ends_with('/') || start.ends_with(':'))) file.remove_prefix(1);
            return start + std::string(file);
        };
        if (m_isFirst) m_clockAhead = listing.clockAhead;
        m_program = listing.program;
        m_hostsPaths.push_back(listing.path);
        for (const std::string& each : listing.unreadable)
            inputs.warnings.push_back(skippedFile(FileError(nameOf(each), "Permission denied").what()));
        for (const RemoteFile& file : listing.files) {
            if (!seen.insert(file.path).second) continue;
            Entry& entry = entries.emplace_back(Entry{file, nameOf(file.path), !listing.isFolder});
            const auto known = before.find(file.path);
            if (known == before.end()) continue;
            const FileStamp& old = known->second.file.stamp;
            entry.changed = old != file.stamp;
            const bool keepsHead =
                old.inode == file.stamp.inode && old.bytes >= longHead && old.bytes <= file.stamp.bytes;
            if (!entry.changed || keepsHead ||
                (known->second.kind != Kind::NoInput && known->second.kind != Kind::Other))
                std::tie(entry.kind, entry.refusal) = std::pair(known->second.kind, known->second.refusal);
        }
    }
    m_entries = std::move(entries);
}

/// The ranks write their snapshots together, and one may be only half there.
bool RemoteRun::needsDigests() const {
    if (m_program.empty() || !m_options || m_programsError) return false;
    const auto isNew = [this](const Entry& entry) {
        const auto known = m_digests.find(entry.file.path);
        return entry.kind == Kind::History &&
               (known == m_digests.end() || known->second.first.stamp != entry.file.stamp);
    };
    const auto isMoving = [](const Entry& entry) { return entry.kind == Kind::History && entry.changed; };
    return std::ranges::any_of(m_entries, isNew) && (m_isFirst || std::ranges::none_of(m_entries, isMoving));
}

void RemoteRun::takeDigests(DigestFile file, std::string_view errors) {
    std::map<std::string, Histories::File> files;
    for (DigestRecord& record : file.records) {
        Histories::File& made = files[record.file];
        made.fingerprint = record.fingerprint;
        made.records.push_back(std::move(record));
    }
    m_digests.clear();
    for (Entry& entry : m_entries) {
        const std::string stored = plausibleText(entry.file.path);
        if (const auto made = files.find(stored); made != files.end()) {
            entry.kind = Kind::History;
            m_digests[entry.file.path] = {entry.file, std::move(made->second)};
        } else if (entry.kind == Kind::History) {
            m_digests[entry.file.path] = {entry.file, std::nullopt};
        } else if (entry.kind == Kind::Unseen && std::ranges::count(file.otherInputs, stored) == 0) {
            entry.kind = Kind::NoInput;
        }
    }
    m_digestWarnings.clear();
    constexpr std::string_view prefix = "highwater: warning: ";
    while (!errors.empty())
        if (const std::string_view line = takeLine(errors); line.starts_with(prefix))
            m_digestWarnings.push_back(aboutFile(
                m_host->name, {WarningKind::DigestRemark, {{"remark", Value::message(line.substr(prefix.size()))}}}));
}

void RemoteRun::digest(const Progress& progress) {
    Host::Digested made = m_host->digest(m_program, m_hostsPaths, *m_options, progress);
    const auto namesFile = [](const DigestRecord& record) { return !record.file.empty(); };
    if (made.file && std::ranges::all_of(made.file->records, namesFile))
        takeDigests(std::move(*made.file), made.errors);
    else if (std::ranges::count(m_entries, Kind::History, &Entry::kind) > 0)
        m_programsError = lastLineOf(made.errors);
}

Source RemoteRun::sourceOf(const Entry& entry, std::int64_t bytes) const {
    FileStamp stamp = entry.file.stamp;
    stamp.written -= m_clockAhead;
    return {entry.name, bytes,
            [path = m_host->copyOf(entry.file).path(), bytes] { return startOf(openFile(path), bytes); }, entry.named,
            stamp};
}

/// By content, as here: a run's folder also holds checkpoints, which must not be copied.
void RemoteRun::recognise(Progress& progress) {
    for (const std::int64_t most : {static_cast<std::int64_t>(sniffedBytes), longHead}) {
        std::vector<Host::Wanted> heads;
        for (const Entry& entry : m_entries)
            if (entry.kind == Kind::Unseen) heads.push_back({entry.file, std::min(most, entry.file.stamp.bytes)});
        if (!m_host->copy(heads, progress)) return;
        for (Entry& entry : m_entries) {
            if (entry.kind != Kind::Unseen) continue;
            // Reading a file that the user named will say what is wrong with it.
            const Kind ifRefused = entry.named ? Kind::Other : Kind::NoInput;
            try {
                const Format& format = sniffSource(sourceOf(entry, std::min(most, entry.file.stamp.bytes)));
                const bool isArchive = format.role == Role::Archive || format.key == "rollout";
                entry.kind = format.role == Role::History ? Kind::History
                             : growsByLines(format)       ? Kind::Lines
                                                          : Kind::Other;
                if (format.role == Role::OwnOutput && !entry.named) entry.kind = Kind::NoInput;
                if (isArchive && !entry.named && entry.file.stamp.bytes > largestUnnamedArchive.count)
                    throw BadInput("it may be a checkpoint, so it is not copied unless you name it");
            } catch (const Truncated& error) {
                if (most == longHead) std::tie(entry.kind, entry.refusal) = std::pair(ifRefused, error.what());
            } catch (const BadInput& error) {
                std::tie(entry.kind, entry.refusal) = std::pair(ifRefused, error.what());
            }
        }
    }
}

bool RemoteRun::isCopied(const Entry& entry) const {
    const bool isDigestedThere = entry.kind == Kind::History && !m_program.empty() && m_options && !m_programsError;
    return entry.kind != Kind::Unseen && entry.kind != Kind::NoInput && !isDigestedThere;
}

void RemoteRun::addTo(Inputs& inputs, Progress& progress) {
    constexpr int mostTries = 3;
    const std::size_t warnings = inputs.warnings.size();
    for (int tried = 1;; ++tried) {
        inputs.warnings.resize(warnings);
        list(inputs, progress);
        // The program there tells the files apart without sending a byte of them.
        if (m_isFirst && tried == 1 && !m_program.empty() && m_options) digest(progress);
        recognise(progress);
        if (needsDigests()) digest(progress);
        std::vector<Host::Wanted> wanted;
        for (const Entry& entry : m_entries)
            if (isCopied(entry)) wanted.push_back({entry.file, entry.file.stamp.bytes, entry.kind == Kind::Lines});
        if (m_host->copy(wanted, progress) && std::ranges::count(m_entries, Kind::Unseen, &Entry::kind) == 0) break;
        if (tried == mostTries)
            throw ConnectionLost(m_paths.front().first, "its files keep being replaced while they are copied");
    }
    m_isFirst = false;

    for (Entry entry : m_entries) {
        if (!entry.refusal.empty() && !entry.named)
            inputs.warnings.push_back(strayFile(FileError(entry.name, entry.refusal).what()));
        if (isCopied(entry)) inputs.sources.push_back(sourceOf(entry, entry.file.stamp.bytes));
        const auto made = m_digests.find(entry.file.path);
        if (isCopied(entry) || made == m_digests.end() || !made->second.second) continue;
        entry.file = made->second.first;
        inputs.sources.emplace_back(sourceOf(entry, entry.file.stamp.bytes)).fetch = [host = m_host,
                                                                                      entry](Progress& fetching) {
            if (!host->copy(std::array{Host::Wanted{entry.file, entry.file.stamp.bytes}}, fetching))
                throw FileError(entry.name, "the file has changed since it was opened");
        };
        inputs.digested[entry.name] = *made->second.second;
    }
    inputs.warnings.insert(inputs.warnings.end(), m_digestWarnings.begin(), m_digestWarnings.end());
    if (m_programsError)
        inputs.warnings.push_back(aboutFile(
            m_host->name, {WarningKind::RemoteProgramUnusable, {{"cause", Value::message(*m_programsError)}}}));
}

} // namespace hw
