#include "core/io/embedded.h"
#include "core/io/pattern.h"
#include "core/io/text.h"
#include "core/run/file_names.h"
#include "core/run/read_source.h"

#include <fmt/core.h>

namespace hw {
namespace {

void checkPattern(const std::string& expression) {
    if (expression.empty()) return;
    try {
        if (std::ranges::count(Pattern(expression.c_str()).groupNames(), "step") == 0)
            throw BadInput("it needs a group (?P<step>\\d+)");
    } catch (const BadInput& error) {
        throw FileError("the pattern " + expression, error.what());
    }
}

/// "samples" says more than "table".
std::string_view nameOfInput(const Format& format, const TrainingLog& log) {
    if (format.name != "table") return format.name;
    if (!log.polledDevices.empty()) return "nvidia-smi log";
    return log.series.empty() && !log.steps.empty() ? "samples" : "metrics";
}

/// Reads the logs, then digests one history after another, so that many ranks need the memory of two.
class RunLoader {
public:
    RunLoader(std::string name, const RunOptions& options, Progress& progress)
        : m_options(options), m_progress(progress) {
        m_run->name = std::move(name);
        m_run->options = options;
        checkPattern(options.log.pattern);
    }

    std::vector<std::string>& warnings() { return m_run->warnings; }

    RunPtr load(std::vector<Source> sources, const std::string& place) {
        for (Source& source : sources) recognise(std::move(source));
        for (const Known& known : m_known)
            if (known.format->role != Role::History && known.format->role != Role::Config)
                attempt(known.source, [&] { addLog(known); });
        completeLog(m_log, warnings());
        m_logged = summarizeSteps(m_log);
        if (m_options.card) m_logged.capacity = m_options.card;
        for (const Known& known : m_known)
            if (known.format->role == Role::History) attempt(known.source, [&] { addHistories(known); });

        if (m_run->inputs.empty() && m_logInputs.empty()) {
            const FileError error(place, "no snapshot, log or samples could be read there" +
                                             (warnings().empty() ? "" : " (" + warnings().front() + ")"));
            throw ColumnsNeeded(error, {m_log.columns.begin(), m_log.columns.end()});
        }
        // Only now, since configs alone are no run.
        for (const Known& known : m_known)
            if (known.format->role == Role::Config) attempt(known.source, [&] { addConfig(known); });
        std::ranges::move(m_logInputs, std::back_inserter(m_run->inputs));
        warnOfUnusedOptions();
        m_run->analysis = analyze(std::move(m_digests), std::move(m_log), std::move(m_logged), m_doubts);
        if (m_run->analysis.doubts.logOutrunsTrace)
            warnings().emplace_back("the log fails in a step that the trace shows to have finished: the inputs may be "
                                    "of different runs or ranks");
        return m_run;
    }

private:
    struct Known {
        Source source;
        const Format* format;
    };

    template <class Work> void attempt(const Source& source, Work work) {
        m_progress.throwIfCancelled();
        try {
            namingErrors(source, work);
        } catch (const FileError& error) {
            if (source.named) throw;
            if (const auto* unknown = dynamic_cast<const ColumnsNeeded*>(&error))
                m_log.columns.insert(unknown->columns.begin(), unknown->columns.end());
            warnings().push_back(fmt::format("skipped {}", error.what()));
        }
    }

    void recognise(Source source, bool inArchive = false) {
        attempt(source, [&] {
            const Format& format = sniffSource(source);
            if (format.role == Role::OwnOutput && !source.named) return;
            m_progress.expect(source.storedBytes);
            if (format.role != Role::Archive || inArchive) return m_known.push_back({source, &format});
            for (Source& member : unpackArchive(source, warnings(), m_progress)) recognise(std::move(member), true);
        });
    }

    Contents read(const Known& known) {
        Contents contents = readSource(known.source, *known.format, m_options.log, m_progress);
        warn(known.source, contents.warnings);
        m_doubts.lacksEnd = m_doubts.lacksEnd || contents.lacksEnd;
        return contents;
    }

    void warn(const Source& source, const std::vector<std::string>& messages) {
        for (const std::string& message : messages) warnings().emplace_back(FileError(source.name, message).what());
    }

    void addLog(const Known& known) {
        Contents contents = read(known);
        const std::string_view kind = nameOfInput(*known.format, contents.log);
        if ((kind == "samples" || kind == "rollouts") && namesEvaluation(known.source.name))
            return warn(known.source,
                        {"left out: by its name these are samples of evaluation, not of the training steps"});
        if (m_log.contradicts(contents.log)) {
            warn(known.source,
                 {"it makes the same steps as another log, at other times: the inputs may be of different runs"});
            m_doubts.mixedRuns = true;
        }
        const std::optional<int> rank = rankInPath(known.source.name);
        for (LoggedFailure& failure : contents.log.failures)
            if (!failure.rank) failure.rank = rank;
        for (auto& [number, step] : contents.log.steps)
            for (Sample& sample : step.samples)
                if (!sample.rank) sample.rank = rank;
        m_logInputs.push_back({known.source, kind, fingerprintOf(known.source)});
        m_log.merge(std::move(contents.log));
    }

    void addConfig(const Known& known) {
        m_log.configs[printable(known.source.name)] = std::move(read(known).log.configs[""]);
        m_logInputs.push_back({known.source, known.format->name});
    }

    void addHistories(const Known& known) {
        std::vector<Recording> recordings = read(known).recordings;
        const std::optional<int> namedRank = rankInPath(known.source.name);
        // A process that used several devices has traces on all; an idle context on another device has none.
        const auto eventsOf = [](const Recording& each) { return each.events.recordedCount(); };
        const auto traced =
            std::ranges::count_if(recordings, [&](const Recording& each) { return eventsOf(each) > 0; });
        const int guessedRank =
            recordings.size() == 1 || traced == 1 ? std::ranges::max_element(recordings, {}, eventsOf)->device : 0;

        m_run->inputs.push_back({known.source, known.format->name, fingerprintOf(known.source)});
        for (std::size_t index = 0; index < recordings.size(); ++index) {
            const std::optional<int> rank = recordings[index].rank ? recordings[index].rank : namedRank;
            const RecordingId id =
                m_run->recordings.add({m_run->inputs.size() - 1, index, eventsOf(recordings[index])});
            auto history = std::make_shared<const History>(std::move(recordings[index]), m_progress);
            DeviceDigest& result = m_digests.emplace_back(digest(
                *history, id, {m_log, m_logged, m_options.steps, lastStepInPath(known.source.name)}, m_progress));
            result.rank = rank.value_or(guessedRank);
            result.rankInferred = !rank;
            warn(known.source, result.warnings);
            keepIfLikelySubject(std::move(history), id, result);
        }
    }

    void keepIfLikelySubject(HistoryPtr history, RecordingId id, const DeviceDigest& digest) {
        const Interest interest{!digest.failures.empty(),
                                digest.failures.empty() ? std::nullopt : digest.failures.back().time,
                                !digest.steps.empty(), digest.peaks.allocated};
        if (m_run->kept && interest <= m_keptInterest) return;
        m_keptInterest = interest;
        m_run->kept = std::move(history);
        m_run->keptId = id;
    }

    void warnOfUnusedOptions() {
        for (const std::string& chosen : {m_options.log.stepColumn, m_options.log.lengthColumn}) {
            const auto isChosen = [&](const std::string& name) { return lowercase(name) == lowercase(chosen); };
            if (!chosen.empty() && std::ranges::none_of(m_log.columns, isChosen))
                warnings().push_back(printable("no input has a column named " + chosen));
        }
        if (!m_options.log.pattern.empty() &&
            std::ranges::none_of(m_log.steps, [](const auto& step) { return step.second.finished; }))
            warnings().emplace_back("the pattern matches no line");
    }

    /// Whether it failed, when it last did, whether it has steps, and its peak.
    using Interest = std::tuple<bool, std::optional<Time>, bool, Bytes>;

    const RunOptions& m_options;
    Progress& m_progress;
    std::shared_ptr<Run> m_run = std::make_shared<Run>();
    std::vector<Known> m_known;
    std::vector<Run::Input> m_logInputs;
    TrainingLog m_log;
    LoggedSteps m_logged;
    std::vector<DeviceDigest> m_digests;
    Interest m_keptInterest;
    Doubts m_doubts;
};

std::string nameOfRun(const std::vector<std::string>& paths) {
    std::error_code ignored;
    std::filesystem::path path = std::filesystem::absolute(paths.front(), ignored).lexically_normal();
    if (!path.has_filename()) path = path.parent_path();
    const std::string name = paths.front() == "-" ? "standard input" : printable(path.filename().string());
    return name + (paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "");
}

} // namespace

RunPtr loadRun(const std::vector<std::string>& paths, const RunOptions& options, Progress& progress) {
    RunLoader loader(nameOfRun(paths), options, progress);
    return loader.load(findSources(paths, loader.warnings(), progress), paths.front());
}

RunPtr loadRun(const std::string& name, std::vector<Source> sources, const RunOptions& options, Progress& progress) {
    return RunLoader(name, options, progress).load(std::move(sources), name);
}

RunPtr loadDemoRun(const RunOptions& options, Progress& progress) {
    std::vector<Source> sources;
    for (const EmbeddedFile& file : embeddedFiles())
        if (file.path.starts_with("demo/")) sources.push_back(memorySource(std::string(file.path), file.bytes));
    return loadRun("demo", std::move(sources), options, progress);
}

} // namespace hw
