#include "core/run/following/follower.h"

#include "core/run/gather.h"

namespace hw {

using namespace std::chrono_literals;

struct Follower::Memory {
    using Clock = std::chrono::steady_clock;
    struct Sighting {
        FileStamp stamp;
        Clock::time_point since;
    };

    InputFinder finder;
    KnownFiles known;
    bool isFirst = true;
    std::map<std::string, Sighting> seen = {};
    std::optional<std::map<std::string, Source>> read = {}; ///< those that the last run was made of
    std::set<std::string> fingerprints = {};

    /// Null for a file that is no input, such as a report that was saved beside the run.
    const Format* formatOf(const Source& source) {
        if (source.fetch) return nullptr;
        try {
            const Format& format = known.formatOf(source);
            return format.role == Role::OwnOutput ? nullptr : &format;
        } catch (const BadInput&) {
            return nullptr;
        }
    }
    bool isInput(const Source& source) { return source.fetch || formatOf(source) != nullptr; }
};

Follower::Follower(std::vector<std::string> paths, const RunOptions& options, Keeps keeps)
    : m_paths(std::move(paths)),
      m_options(options),
      m_memory(std::make_unique<Memory>(Memory{InputFinder(m_paths, options), KnownFiles(keeps == Keeps::History)})) {}

Follower::~Follower() = default;

void Follower::holdBack(std::vector<Source>& sources) {
    constexpr auto stillness = 1s;
    Memory& memory = *m_memory;
    const auto now = Memory::Clock::now();
    const bool isFirst = std::exchange(memory.isFirst, false);
    std::map<std::string, Memory::Sighting> seen;
    std::vector<Source> settled;
    m_awaitsFile = false;
    for (Source& source : sources) {
        const auto before = memory.seen.find(source.name);
        const bool moved = before == memory.seen.end() || before->second.stamp != source.stamp;
        const auto since = isFirst ? now - stillness : moved ? now : before->second.since;
        seen[source.name] = {source.stamp, since};
        if (moved && source.stamp != FileStamp() && memory.isInput(source))
            m_lastHeard = isFirst ? std::min(std::chrono::system_clock::now(),
                                             std::max(m_lastHeard.value_or(source.stamp.written), source.stamp.written))
                                  : std::chrono::system_clock::now();
        const Format* format = now - since < stillness ? memory.formatOf(source) : nullptr;
        if (format == nullptr || format->role == Role::Log || format->role == Role::Notes ||
            format->role == Role::Config) {
            settled.push_back(std::move(source));
            continue;
        }
        m_awaitsFile = true;
        if (memory.read && memory.read->contains(source.name)) settled.push_back(memory.read->at(source.name));
    }
    memory.seen = std::move(seen);
    sources = std::move(settled);
}

RunPtr Follower::poll(Progress& progress) { return update(true, progress); }

RunPtr Follower::read(Progress& progress) { return update(false, progress); }

RunPtr Follower::readVerdictFirst(Progress& progress) {
    if (!m_memory->finder.isRemote()) m_memory->known.leaveFixesForLater();
    return read(progress);
}

RunPtr Follower::update(bool onlyIfChanged, Progress& progress) {
    constexpr int idlePerWork = 200;
    Memory& memory = *m_memory;
    const auto began = Memory::Clock::now();
    Inputs inputs = memory.finder.find(progress);
    holdBack(inputs.sources);
    std::map<std::string, Source> current;
    for (const Source& source : inputs.sources)
        if (memory.isInput(source)) current[source.name] = source;
    const auto haveSameStamp = [](const auto& a, const auto& b) {
        return a.first == b.first && a.second.stamp == b.second.stamp;
    };
    if (onlyIfChanged && memory.read && std::ranges::equal(*memory.read, current, haveSameStamp)) {
        // Most of a remote poll is spent waiting, and each starts a process.
        const auto spent = std::chrono::ceil<std::chrono::milliseconds>(Memory::Clock::now() - began);
        m_pause = memory.finder.isRemote() ? std::clamp(spent * 10, 3000ms, 15000ms)
                                           : std::clamp(spent * idlePerWork, 500ms, 5000ms);
        return nullptr;
    }
    if (memory.finder.isRemote()) m_pause = std::max(m_pause, 2000ms);
    try {
        const std::shared_ptr<Run> run = analyzed(gather(inputs, m_paths, m_options, &memory.known, progress));
        memory.read = std::move(current);
        for (const Run::Input& input : run->inputs) memory.fingerprints.insert(input.fingerprint);
        run->formerFingerprints = memory.fingerprints;
        memory.known.forgetWhatIsOld(inputs.sources, run->analysis);
        return run;
    } catch (const FileError&) {
        memory.read = std::move(current); // it would fail again until a file changes
        throw;
    }
}

} // namespace hw
