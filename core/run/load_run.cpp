#include "core/io/embedded.h"
#include "core/io/text.h"
#include "core/run/read_source.h"
#include "core/run/run.h"

#include <fmt/core.h>

namespace hw {
namespace {

/// Reads the logs, then digests one history after another, so that many ranks need the memory of two.
class RunLoader {
public:
    RunLoader(std::string name, std::vector<std::string> warnings, Progress& progress) : m_progress(progress) {
        m_run->name = std::move(name);
        m_run->warnings = std::move(warnings);
    }

    RunPtr load(const std::vector<Source>& sources, const std::string& place) {
        std::vector<std::pair<const Source*, const Format*>> known;
        for (const Source& source : sources)
            attempt(source, [&] {
                const Format& format = sniffSource(source);
                if (format.role == Role::OwnOutput && source.named)
                    throw BadInput("a report of Highwater's own, not a run");
                if (format.role == Role::OwnOutput) return;
                known.emplace_back(&source, &format);
                m_progress.expect(source.storedBytes);
            });
        for (const auto& entry : known)
            if (entry.second->role == Role::Log) attempt(*entry.first, [&] { addLog(*entry.first, *entry.second); });
        placeFailuresBySamples(m_log);
        m_logged = summarizeSteps(m_log);
        const auto logs = std::ssize(m_run->inputs);
        for (const auto& entry : known)
            if (entry.second->role == Role::History)
                attempt(*entry.first, [&] { addHistories(*entry.first, *entry.second); });

        if (m_run->inputs.empty() && m_firstError && sources.size() == 1) throw FileError(*m_firstError);
        if (m_run->inputs.empty())
            throw FileError(place, "no snapshot, log or samples could be read there" +
                                       (m_firstError ? fmt::format(" ({})", m_firstError->what()) : ""));
        putHistoriesFirst(logs);
        m_run->analysis = analyze(std::move(m_digests), m_log, std::move(m_logged));
        return m_run;
    }

private:
    template <class Work> void attempt(const Source& source, Work work) {
        m_progress.throwIfCancelled();
        try {
            namingErrors(source, work);
        } catch (const FileError& error) {
            if (source.named) throw;
            if (!m_firstError) m_firstError = error;
            m_run->warnings.push_back(fmt::format("skipped {}", error.what()));
        }
    }

    void warn(const Source& source, const std::vector<std::string>& warnings) {
        for (const std::string& warning : warnings)
            m_run->warnings.emplace_back(FileError(source.name, warning).what());
    }

    void addLog(const Source& source, const Format& format) {
        Contents contents = readSource(source, format, m_progress);
        const std::optional<int> rank = rankInPath(source.name);
        for (LoggedFailure& failure : contents.log.failures)
            if (!failure.rank) failure.rank = rank;
        for (auto& [number, step] : contents.log.steps)
            for (Sample& sample : step.samples)
                if (!sample.rank) sample.rank = rank;
        m_log.merge(std::move(contents.log));
        warn(source, contents.warnings);
        m_run->inputs.push_back({source, format.name});
    }

    void addHistories(const Source& source, const Format& format) {
        Contents contents = readSource(source, format, m_progress);
        warn(source, contents.warnings);
        const std::optional<int> rank = rankInPath(source.name);
        // A process that used several devices has traces on all; an idle context on another device has none.
        const auto traced = std::ranges::count_if(
            contents.recordings, [](const Recording& each) { return each.events.recordedCount() > 0; });
        const bool oneDevice = contents.recordings.size() == 1 || traced == 1;
        const auto busiest = std::ranges::max_element(
            contents.recordings, {}, [](const Recording& each) { return each.events.recordedCount(); });
        const int guessedRank = oneDevice ? busiest->device : 0;

        m_run->inputs.push_back({source, format.name});
        for (Recording& recording : contents.recordings) {
            const RecordingId id =
                m_run->recordings.add({m_run->inputs.size() - 1, recording.device, recording.events.recordedCount()});
            auto history = std::make_shared<const History>(std::move(recording), m_progress);
            DeviceDigest& result = m_digests.emplace_back(digest(*history, id, m_log, m_logged));
            result.rank = rank.value_or(guessedRank);
            result.rankInferred = !rank;
            warn(source, result.warnings);
            keepIfLikelySubject(std::move(history), id, result);
        }
    }

    void keepIfLikelySubject(HistoryPtr history, RecordingId id, const DeviceDigest& digest) {
        const Interest interest{!digest.failures.empty(),
                                digest.failures.empty() ? std::nullopt : digest.failures.back().time,
                                digest.peaks.allocated};
        if (m_run->kept && interest <= m_keptInterest) return;
        m_keptInterest = interest;
        m_run->kept = std::move(history);
        m_run->keptId = id;
    }

    void putHistoriesFirst(std::ptrdiff_t logs) {
        std::ranges::rotate(m_run->inputs, m_run->inputs.begin() + logs);
        for (Run::RecordingPlace& place : m_run->recordings.values) place.input -= static_cast<std::size_t>(logs);
    }

    /// Whether it failed, when it last did, and its peak.
    using Interest = std::tuple<bool, std::optional<Time>, Bytes>;

    Progress& m_progress;
    std::shared_ptr<Run> m_run = std::make_shared<Run>();
    TrainingLog m_log;
    LoggedSteps m_logged;
    std::vector<DeviceDigest> m_digests;
    Interest m_keptInterest;
    std::optional<FileError> m_firstError;
};

std::string nameOfRun(const std::vector<std::string>& paths) {
    std::error_code ignored;
    std::filesystem::path path = std::filesystem::absolute(paths.front(), ignored).lexically_normal();
    if (!path.has_filename()) path = path.parent_path();
    return printable(path.filename().string()) +
           (paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "");
}

} // namespace

RunPtr loadRun(const std::vector<std::string>& paths, Progress& progress) {
    std::vector<std::string> warnings;
    const std::vector<Source> sources = findSources(paths, warnings, progress);
    return RunLoader(nameOfRun(paths), std::move(warnings), progress).load(sources, paths.front());
}

RunPtr loadDemoRun(Progress& progress) {
    std::vector<Source> sources;
    for (const EmbeddedFile& file : embeddedFiles())
        if (file.path.starts_with("demo/")) sources.push_back(memorySource(std::string(file.path), file.bytes));
    return RunLoader("demo", {}, progress).load(sources, "demo");
}

} // namespace hw
