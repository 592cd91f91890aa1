#include "core/run/read_histories.h"

#include "core/base/large_vector.h"
#include "core/base/parallel.h"
#include "core/run/file_names.h"

#include <condition_variable>
#include <utility>

namespace hw {
namespace {

/// About what a history takes, and its reader before it.
constexpr Bytes bytesPerEvent{48};
constexpr double manyEvents = 50'000;

class HistoryReader {
public:
    HistoryReader(std::span<const KnownSource> sources, const StepContext& context, Bytes budget, Fixes fixes,
                  const Progress& progress)
        : m_sources(sources), m_context(context), m_budget(budget), m_fixes(fixes), m_progress(progress) {
        m_result.files.resize(sources.size());
    }

    Histories run() {
        onEachCore(m_sources.size(), [this] {
            while (const std::optional<Turn> turn = awaitTurn()) {
                try {
                    digestFile(turn->file);
                } catch (...) {
                    m_result.files[turn->file].error = std::current_exception();
                }
                endTurn(*turn);
            }
        });
        return std::move(m_result);
    }

private:
    struct Turn {
        std::size_t file = 0;
        Bytes memory;
    };
    /// Whether it failed, when it last did, whether it has steps, and its peak; then the first of equals.
    using Interest = std::tuple<bool, std::optional<Time>, bool, Bytes, std::size_t>;

    /// The files read so far tell how much memory a stored byte takes. Until one has, each may take all.
    [[nodiscard]] Bytes memoryFor(std::size_t file) const {
        const auto stored = static_cast<double>(m_sources[file].source.storedBytes);
        return m_memoryPerByte ? Bytes::from(stored * *m_memoryPerByte).value_or(m_budget) : m_budget;
    }

    std::optional<Turn> awaitTurn() {
        std::unique_lock lock(m_mutex);
        m_turnEnded.wait(lock, [this] {
            return m_next == m_sources.size() || m_running < 2 || m_inUse + memoryFor(m_next) <= m_budget;
        });
        if (m_next == m_sources.size()) return std::nullopt;
        if (m_result.kept && bytesPerEvent * std::ssize(m_result.kept->events().action.values) > m_budget / 8)
            m_result.kept.reset();
        const Turn turn{m_next, memoryFor(m_next)};
        ++m_next;
        ++m_running;
        m_inUse += turn.memory;
        return turn;
    }

    void endTurn(Turn turn) {
        const Histories::File& file = m_result.files[turn.file];
        const Source& source = m_sources[turn.file].source;
        Bytes used;
        for (const DigestRecord& record : file.records)
            used += bytesPerEvent * static_cast<std::int64_t>(record.recordedEvents);
        const std::scoped_lock lock(m_mutex);
        if (!file.error && source.storedBytes > 0)
            m_memoryPerByte =
                std::max(m_memoryPerByte.value_or(1), used.real() / static_cast<double>(source.storedBytes));
        if ((file.error && source.named) || m_progress.cancelled()) m_next = m_sources.size();
        --m_running;
        m_inUse -= turn.memory;
        m_turnEnded.notify_all();
    }

    void digestFile(std::size_t index) {
        const Source& source = m_sources[index].source;
        Histories::File& file = m_result.files[index];
        const Progress whole(m_progress, source.storedBytes);
        Progress reading = whole.stage(readingShare);
        reading.expect(source.storedBytes);
        Contents contents = readSource(source, *m_sources[index].format, {}, reading);
        file.fingerprint = fingerprintOf(source);

        std::vector<Recording>& recordings = contents.recordings;
        const auto eventsOf = [](const Recording& each) { return each.events.recordedCount(); };
        double allEvents = 1;
        for (const Recording& recording : recordings) allEvents += static_cast<double>(eventsOf(recording));
        if (allEvents > manyEvents) giveBackFreedMemory();
        // A process that used several devices has traces on all; an idle context on another device has none.
        const auto traced = std::ranges::count_if(recordings, eventsOf);
        const int guessedRank =
            recordings.size() == 1 || traced == 1 ? std::ranges::max_element(recordings, {}, eventsOf)->device : 0;
        StepContext context = m_context;
        context.lastStepByName = lastStepInPath(source.name);

        if (!recordings.empty() && recordings.front().stated) {
            const std::scoped_lock lock(m_mutex);
            m_result.lines.add(recordings.front().stated->lines);
        }
        for (Recording& recording : recordings) {
            const std::optional<int> rank = recording.rank ? recording.rank : rankInPath(source.name);
            DigestRecord record{.recordedEvents = eventsOf(recording),
                                .lastStepByName = context.lastStepByName,
                                .joined = !context.log.empty() || context.options.offset,
                                .lacksEnd = contents.lacksEnd,
                                .fileWarnings = std::exchange(contents.warnings, {})};
            const double share = static_cast<double>(record.recordedEvents) / allEvents;
            auto history = std::make_shared<const History>(std::move(recording), whole.stage(share * replayShare));
            const bool isAllThereIs = m_sources.size() == 1 && recordings.size() == 1;
            record.digest = digest(*history, {}, context, whole.stage(share * (1 - readingShare - replayShare)),
                                   isAllThereIs && allEvents > manyEvents ? m_fixes : Fixes::Now);
            record.digest.rank = rank.value_or(guessedRank);
            record.digest.rankInferred = !rank;
            offerToKeep(std::move(history), record.digest, index);
            file.records.push_back(std::move(record));
        }
        file.warnings = std::move(contents.warnings);
    }

    void offerToKeep(HistoryPtr history, const DeviceDigest& digest, std::size_t file) {
        const Interest interest{!digest.failures.empty(),
                                digest.failures.empty() ? std::nullopt : digest.failures.back().time,
                                !digest.steps.empty(), digest.peaks.allocated, m_sources.size() - file};
        const std::scoped_lock lock(m_mutex);
        if (interest <= m_highestInterest) return;
        m_highestInterest = interest;
        m_result.kept = std::move(history);
        m_result.keptFile = file;
        m_result.keptRecord = m_result.files[file].records.size();
    }

    std::span<const KnownSource> m_sources;
    const StepContext& m_context;
    Bytes m_budget;
    Fixes m_fixes;
    const Progress& m_progress;
    Histories m_result;

    std::mutex m_mutex;
    std::condition_variable m_turnEnded;
    std::size_t m_next = 0;
    std::size_t m_running = 0;
    Bytes m_inUse;
    std::optional<double> m_memoryPerByte;
    std::optional<Interest> m_highestInterest;
};

} // namespace

Histories readHistories(std::span<const KnownSource> sources, const StepContext& context, Bytes memory, Fixes fixes,
                        const Progress& progress) {
    return HistoryReader(sources, context, memory, fixes, progress).run();
}

} // namespace hw
