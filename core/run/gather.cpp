#include "core/run/gather.h"

#include "core/analysis/steps/logged_steps.h"
#include "core/readers/own_output.h"
#include "core/run/digests/extracts/add_extracts.h"
#include "core/run/digests/stored_digests.h"
#include "core/run/file_names.h"
#include "core/text/text.h"

namespace hw {
namespace {

/// "samples" says more than "table".
std::string_view nameOfInput(const Format& format, const TrainingLog& log) {
    if (format.name != "table") return format.name;
    const auto isWandbs = [](const std::string& column) { return contains(column, ".memoryAllocated"); };
    if (!log.polledDevices.empty()) return std::ranges::any_of(log.columns, isWandbs) ? "W&B chart" : "nvidia-smi log";
    return log.series.empty() && !log.steps.empty() ? "samples" : "metrics";
}

/// Beyond a few, the first speaks for all.
void joinStrayFiles(std::vector<Warning>& warnings) {
    constexpr std::ptrdiff_t few = 3;
    const auto isStray = [](const Warning& each) { return static_cast<bool>(each.values["stray"]); };
    const std::ptrdiff_t count = std::ranges::count_if(warnings, isStray);
    if (count <= few) return;
    const auto first = std::ranges::find_if(warnings, isStray);
    first->values.add("others", count - 1);
    warnings.erase(std::remove_if(first + 1, warnings.end(), isStray), warnings.end());
}

/// Reads the logs first, as the histories' digests need them, and lets each history go once it is digested.
class Gatherer {
public:
    Gatherer(const Inputs& inputs, const RunOptions& options, const std::set<std::string>& leftOut, KnownFiles* files,
             Progress& progress)
        : m_inputs(inputs), m_options(options), m_leftOut(leftOut), m_files(files), m_progress(progress) {
        m_run.options = options;
    }

    std::vector<Warning>& warnings() { return m_run.warnings; }

    Gathered gather(const std::string& place) {
        for (const Source& source : m_inputs.sources)
            if (!source.named) m_run.inputPaths.push_back(source.name);
        for (const Source& source : m_inputs.sources) recognise(source);
        std::vector<StoredDigest> stored = readDigests(m_known[Role::Digest], m_progress);
        addCarriedLogs(stored);
        addExtracts(stored, m_known, m_options.log, m_progress);
        for (const KnownSource& known : m_known[Role::Log]) attempt(known.source, [&] { addLog(known, read(known)); });
        addNotes();
        addCountedLogs();
        completeLog(m_log, warnings());
        m_result.logged = summarizeSteps(m_log);
        for (const auto& [source, bundle] : m_result.bundles)
            if (bundle.gpuSize) m_result.logged.capacity = bundle.gpuSize;
        if (m_options.gpuSize) m_result.logged.capacity = m_options.gpuSize;
        addHistories();
        addDigestedElsewhere();
        addDigests(std::move(stored));

        if (m_run.inputs.empty() && m_logInputs.empty()) {
            const auto skipped = std::ranges::find(warnings(), WarningKind::SkippedFile, &Warning::kind);
            const FileError error(
                place, "no snapshot, log or samples could be read there" +
                           (skipped == warnings().end() ? "" : " (skipped " + skipped->values["cause"].text + ")"));
            throw ColumnsNeeded(error, {m_log.columns.begin(), m_log.columns.end()});
        }
        doubtSecondProcess();
        // Only now, since configs alone are no run.
        for (const KnownSource& known : m_known[Role::Config]) attempt(known.source, [&] { addConfig(known); });
        m_result.firstLog = m_run.inputs.size();
        std::ranges::move(m_logInputs, std::back_inserter(m_run.inputs));
        warnOfUnusedOptions();
        joinStrayFiles(warnings());
        return std::move(m_result);
    }

private:
    template <class Work> void attempt(const Source& source, Work work) {
        m_progress.throwIfCancelled();
        try {
            namingErrors(source, work);
        } catch (const FileError& error) {
            if (source.named) throw;
            const auto* unknown = dynamic_cast<const ColumnsNeeded*>(&error);
            if (unknown != nullptr) m_log.columns.insert(unknown->columns.begin(), unknown->columns.end());
            warnings().push_back(unknown != nullptr ? strayFile(error.what()) : skippedFile(error.what()));
        }
    }

    void recognise(Source source, bool inArchive = false) {
        if (m_leftOut.contains(source.name)) return;
        if (m_inputs.digested.contains(source.name)) return m_digestedElsewhere.push_back(std::move(source));
        attempt(source, [&] {
            const Format& format = m_files != nullptr ? m_files->formatOf(source) : sniffSource(source);
            if (format.role == Role::OwnOutput && !source.named) {
                std::erase(m_run.inputPaths, source.name);
                return;
            }
            if (format.role == Role::OwnOutput &&
                readUpTo(*source.openStored(), bundleSignature.size()) == bundleSignature) {
                BundleFile bundle = readBundle(*source.openStored());
                const Source digest = sourceOfMember(source, std::move(bundle.digest));
                m_known[Role::Digest].push_back({digest, &sniffSource(digest)});
                m_progress.expect(digest.storedBytes);
                m_result.bundles.emplace_back(source, std::move(bundle));
                return;
            }
            m_progress.expect(source.storedBytes);
            if (format.role == Role::Archive && !inArchive) {
                for (Source& member : unpackArchive(source, warnings(), m_progress)) recognise(std::move(member), true);
                return;
            }
            // Read as a log, what cannot be an input says why.
            const bool readable = format.role != Role::Archive && format.role != Role::OwnOutput;
            const bool mayQuote = format.role == Role::Notes || (format.name == "log" && namesNotes(source.name));
            const Role role = !readable ? Role::Log : !mayQuote ? format.role : source.named ? Role::Log : Role::Notes;
            m_known[role].push_back({source, &format});
            if (role == Role::Config || role == Role::Notes) m_witnesses.push_back({.file = source.name});
        });
    }

    Contents read(const KnownSource& known) {
        Contents contents = m_files != nullptr ? m_files->readLog(known, m_options.log, m_progress)
                                               : readSource(known.source, *known.format, m_options.log, m_progress);
        warn(known.source, contents.warnings);
        m_result.doubts.lacksEnd = m_result.doubts.lacksEnd || contents.lacksEnd;
        return contents;
    }

    void warn(const Source& source, const std::vector<Warning>& found) {
        for (const Warning& warning : found) warnings().push_back(aboutFile(source.name, warning));
    }

    /// Notes and code in a run's folder quote errors that this run never had. But a job may print its script first.
    void addNotes() {
        const bool alone = m_logInputs.empty() && m_counted.empty() && m_digestedElsewhere.empty() &&
                           m_known[Role::History].empty() && m_known[Role::Digest].empty();
        for (const KnownSource& known : m_known[Role::Notes])
            attempt(known.source, [&] {
                Contents contents = read(known);
                if (alone || (contents.log.steps.size() > 2 && !namesNotes(known.source.name)))
                    addLog(known, std::move(contents));
                else
                    warn(known.source, {{WarningKind::NotesLeftOut, {}}});
            });
    }

    /// The script's own numbers are the ones that the user knows.
    void addCountedLogs() {
        for (auto& [known, contents] : m_counted) {
            adoptStepNumbers(contents.log, m_log);
            contents.log.stepsCounted = false;
        }
        for (auto& [known, contents] : std::exchange(m_counted, {}))
            attempt(known.source, [&, &log = known, &read = contents] { addLog(log, std::move(read)); });
    }

    void addLog(const KnownSource& known, Contents contents) {
        if (contents.log.stepsCounted) return m_counted.push_back({known, std::move(contents)});
        const std::string_view kind = nameOfInput(*known.format, contents.log);
        if ((kind == "samples" || kind == "rollouts") && namesEvaluation(known.source.name))
            return warn(known.source, {{WarningKind::EvaluationSamples, {}}});
        m_witnesses.push_back(separation::witnessOf(known.source.name, kind, contents.log));
        if (!known.carrier.empty()) m_witnesses.back().file = known.carrier;
        const std::optional<int> rank = rankInPath(known.source.name);
        for (LoggedFailure& failure : contents.log.failures)
            if (!failure.rank) failure.rank = rank;
        if (rank)
            for (auto& [number, step] : contents.log.steps)
                for (Sample& sample : step.samples)
                    if (!sample.rank) sample.rank = rank;
        m_logInputs.push_back(
            {known.source, kind,
             m_files != nullptr ? m_files->fingerprintOfLog(known.source) : fingerprintOf(known.source)});
        m_log.merge(std::move(contents.log));
    }

    void addConfig(const KnownSource& known) {
        m_log.configs[printable(known.source.name)] = std::move(read(known).log.configs[""]);
        m_logInputs.push_back({known.source, known.format->name});
    }

    /// Of the input that was added last.
    void addRecord(DigestRecord record, std::size_t index, bool digested) {
        const Source& source = m_run.inputs.back().source;
        warn(source, record.fileWarnings);
        warn(source, record.digest.warnings);
        m_result.doubts.lacksEnd = m_result.doubts.lacksEnd || record.lacksEnd;
        m_witnesses.push_back(separation::witnessOf(source.name, record));
        record.assign(m_run.recordings.add({m_run.inputs.size() - 1, index, record.recordedEvents, digested}));
        m_result.records.push_back(std::move(record));
    }

    void addHistories() {
        const std::vector<KnownSource>& sources = m_known[Role::History];
        std::string logs;
        for (const Run::Input& input : m_logInputs) logs.append(input.source.name).append("\n");
        const StepContext context{m_log, m_result.logged, m_options.steps};
        Histories histories = m_files != nullptr
                                  ? m_files->readHistories(sources, context, logs, m_options, m_progress)
                                  : readHistories(sources, context, m_options.loadingMemory, Fixes::Now, m_progress);
        m_run.lines = std::move(histories.lines);
        for (std::size_t i = 0; i < sources.size(); ++i)
            attempt(sources[i].source, [&] {
                Histories::File& file = histories.files[i];
                if (file.error) std::rethrow_exception(file.error);
                warn(sources[i].source, file.warnings);
                m_run.inputs.push_back({sources[i].source, sources[i].format->name, file.fingerprint});
                if (i == histories.keptFile) {
                    m_run.kept = histories.kept;
                    m_run.keptId = idAt<RecordingId>(m_run.recordings.size() + histories.keptRecord);
                }
                for (std::size_t index = 0; index < file.records.size(); ++index)
                    addRecord(std::move(file.records[index]), index, false);
            });
    }

    void addDigestedElsewhere() {
        for (const Source& source : m_digestedElsewhere) {
            Histories::File file = m_inputs.digested.at(source.name);
            m_run.inputs.push_back(
                {source, file.records.front().digest.has.segments ? "snapshot" : "profile", file.fingerprint});
            for (std::size_t index = 0; index < file.records.size(); ++index) {
                DigestRecord& record = file.records[index];
                record.file = record.fingerprint = {};
                if (!record.joined && !m_log.empty())
                    joinLater(record.digest, {m_log, m_result.logged, m_options.steps, record.lastStepByName});
                if (record.revision < analysisRevision && m_result.records.empty())
                    warn(source, {{WarningKind::DigestIsOlder, {}}});
                addRecord(std::move(record), index, false);
            }
        }
    }

    void addCarriedLogs(std::vector<StoredDigest>& stored) {
        std::vector<DigestFile::Log> carried;
        std::map<std::string, std::string> carriers;
        for (StoredDigest& each : stored) {
            attempt(each.source, [&] {
                if (each.error) std::rethrow_exception(each.error);
            });
            for (const DigestFile::Log& log : each.file.logs) carriers.try_emplace(log.name, each.source.name);
            std::ranges::move(each.file.logs, std::back_inserter(carried));
        }
        if (carried.empty()) return;
        std::vector<Source> known;
        for (const Role role : {Role::Log, Role::Config})
            for (const KnownSource& each : m_known[role]) known.push_back(each.source);
        for (const Source& source : newLogsAmong(std::move(carried), std::move(known), m_progress))
            attempt(source, [&] {
                const Format& format = sniffSource(source);
                const Role role = format.role == Role::Notes ? Role::Log : format.role;
                if (role != Role::Log && role != Role::Config) throw BadInput("not a log");
                m_progress.expect(source.storedBytes);
                m_known[role].push_back({source, &format, carriers[source.name]});
            });
    }

    void addDigests(std::vector<StoredDigest> stored) {
        if (const StoredDigest* stale = findStale(stored, m_result.records)) {
            warn(stale->source, {{WarningKind::DigestOfOtherSnapshot, {}}});
            m_result.doubts.mixedRuns = true;
        }
        dropRepeats(stored, m_result.records);
        joinWithLogs(stored, {m_log, m_result.logged, m_options.steps}, warnings(), m_progress);
        for (StoredDigest& each : stored) {
            if (each.file.records.empty()) continue;
            m_run.inputs.push_back({each.source, "digest", each.fingerprint});
            for (DigestRecord& record : each.file.records) addRecord(std::move(record), 0, true);
        }
    }

    void doubtSecondProcess() {
        std::vector<std::string_view> names;
        for (const Role role : {Role::History, Role::Log})
            for (const KnownSource& each : m_known[role]) names.emplace_back(each.source.name);
        for (const Source& source : m_digestedElsewhere) names.emplace_back(source.name);
        const std::optional<std::string> folder = findSecondProcess(names);
        if (!folder) return;
        warnings().push_back({WarningKind::SecondProcess, {{"folder", Value::path(*folder)}}});
        m_result.doubts.mixedRuns = true;
    }

    void warnOfUnusedOptions() {
        for (const std::string& chosen : {m_options.log.stepColumn, m_options.log.lengthColumn}) {
            const auto isChosen = [&](const std::string& name) { return lowercase(name) == lowercase(chosen); };
            if (!chosen.empty() && std::ranges::none_of(m_log.columns, isChosen))
                warnings().push_back({WarningKind::ColumnUnused, {{"column", Value::term(chosen)}}});
        }
        if (!m_options.log.pattern.empty() &&
            std::ranges::none_of(m_log.steps, [](const auto& step) { return step.second.finished; }))
            warnings().push_back({WarningKind::PatternUnused, {}});
    }

    const Inputs& m_inputs;
    const RunOptions& m_options;
    const std::set<std::string>& m_leftOut;
    KnownFiles* m_files;
    Progress& m_progress;
    Gathered m_result;
    Run& m_run = *m_result.run;
    TrainingLog& m_log = m_result.log;
    std::map<Role, std::vector<KnownSource>> m_known;
    std::vector<std::pair<KnownSource, Contents>> m_counted;
    std::vector<Source> m_digestedElsewhere;
    std::vector<Run::Input> m_logInputs;
    std::vector<separation::Witness>& m_witnesses = m_result.witnesses;
};

} // namespace

Gathered gatherAllBut(const std::set<std::string>& leftOut, const Inputs& inputs, const std::string& place,
                      std::vector<Warning> warnings, const RunOptions& options, KnownFiles* known, Progress& progress) {
    Gatherer gatherer(inputs, options, leftOut, known, progress);
    gatherer.warnings() = std::move(warnings);
    return gatherer.gather(place);
}

} // namespace hw
