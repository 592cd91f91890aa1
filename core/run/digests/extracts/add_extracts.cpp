#include "core/run/digests/extracts/add_extracts.h"

#include "core/run/digests/extracts/copies.h"
#include "core/run/file_names.h"
#include "core/text/text.h"

#include <list>

namespace hw {
namespace {

struct LogCopy {
    KnownSource known;
    const StoredDigest* carrier = nullptr; ///< null for a file
    std::size_t place = 0;                 ///< among its digest's
    std::optional<Extract> extract;        ///< read only if there is another to compare it with
};

/// Only files of one rank and of one sort can be copies of each other. What a table is shows only once it is read.
auto shelfOf(const KnownSource& known) {
    const std::string_view name = known.format->name;
    return std::tuple(rankInPath(known.source.name), name == "log", name == "rollouts", name == "config");
}

std::vector<LogCopy> distinctExtracts(std::span<const StoredDigest> stored) {
    std::set<std::pair<std::string_view, std::string_view>> seen;
    std::vector<LogCopy> copies;
    for (const StoredDigest& digest : stored)
        for (std::size_t place = 0; place < digest.file.extracts.size(); ++place) {
            const DigestFile::Log& log = digest.file.extracts[place];
            if (!seen.emplace(log.name, *log.packed).second) continue;
            copies.push_back({{log.source(), formatOfExtract(log.source()), digest.source.name}, &digest, place});
        }
    return copies;
}

class CopySorter {
public:
    CopySorter(const LogOptions& options, const Progress& progress) : m_options(options), m_uncounted(progress, 0) {}

    void addFile(const KnownSource& file) { m_shelves[shelfOf(file)].push_back({file}); }

    void addExtract(LogCopy copy) {
        std::list<LogCopy>& shelf = m_shelves[shelfOf(copy.known)];
        for (LogCopy& other : shelf)
            if (!isNotes(other) && repeats(copy, other)) return;
        for (auto other = shelf.begin(); other != shelf.end();) {
            const bool isFile = other->carrier == nullptr;
            const bool givesWay = (!isFile || haveSameName(*other, copy)) && repeats(*other, copy);
            if (givesWay && isFile) m_outdone.insert(other->known.source.name);
            other = givesWay ? shelf.erase(other) : std::next(other);
        }
        shelf.push_back(std::move(copy));
    }

    [[nodiscard]] bool isOutdone(const KnownSource& file) const { return m_outdone.contains(file.source.name); }

    /// In the order in which their files were read, which decides where two disagree.
    [[nodiscard]] std::vector<const LogCopy*> extracts() const {
        std::vector<const LogCopy*> all;
        for (const auto& [key, shelf] : m_shelves)
            for (const LogCopy& copy : shelf)
                if (copy.carrier != nullptr) all.push_back(&copy);
        std::ranges::sort(all, {}, [](const LogCopy* copy) { return std::pair(copy->place, copy->carrier); });
        return all;
    }

private:
    /// Such a file may yet be left out of the run.
    static bool isNotes(const LogCopy& copy) {
        return copy.carrier == nullptr && !copy.known.source.named &&
               (copy.known.format->role == Role::Notes || namesNotes(copy.known.source.name));
    }

    static bool haveSameName(const LogCopy& a, const LogCopy& b) {
        return baseName(a.known.source.name) == baseName(b.known.source.name);
    }

    bool repeats(LogCopy& part, LogCopy& whole) {
        m_uncounted.throwIfCancelled();
        // The files of one digest were all read when it was made.
        if (part.carrier == whole.carrier) return false;
        const bool sameName = haveSameName(part, whole);
        // Little is kept of a config, so two different ones may look alike.
        if (part.known.format->role == Role::Config && !sameName) return false;
        return isReadable(part) && isReadable(whole) && covers(*whole.extract, *part.extract, sameName);
    }

    bool isReadable(LogCopy& copy) {
        if (copy.extract) return true;
        if (m_unreadable.contains({copy.carrier, copy.known.source.name})) return false;
        try {
            copy.extract =
                namingErrors(copy.known.source, [&] { return extractOf(copy.known.source, m_options, m_uncounted); });
        } catch (const FileError&) {
            m_unreadable.emplace(copy.carrier, copy.known.source.name); // reading it for the run will say why
        }
        return copy.extract.has_value();
    }

    const LogOptions& m_options;
    Progress m_uncounted;
    std::map<decltype(shelfOf({})), std::list<LogCopy>> m_shelves;
    std::set<std::string> m_outdone;
    std::set<std::pair<const StoredDigest*, std::string>> m_unreadable;
};

} // namespace

void addExtracts(std::span<const StoredDigest> stored, std::map<Role, std::vector<KnownSource>>& known,
                 const LogOptions& options, Progress& progress) {
    std::vector<LogCopy> extracts = distinctExtracts(stored);
    if (extracts.empty()) return;
    constexpr std::array roles{Role::Log, Role::Notes, Role::Config};
    CopySorter sorter(options, progress);
    for (const Role role : roles)
        for (const KnownSource& file : known[role]) sorter.addFile(file);
    for (LogCopy& copy : extracts) sorter.addExtract(std::move(copy));

    for (const Role role : roles)
        std::erase_if(known[role], [&](const KnownSource& file) { return sorter.isOutdone(file); });
    for (const LogCopy* copy : sorter.extracts()) {
        progress.expect(copy->known.source.storedBytes);
        known[copy->known.format->role].push_back(copy->known);
    }
}

} // namespace hw
