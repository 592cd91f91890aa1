#include "app/commands/flags.h"
#include "core/output/json/watch_json.h"
#include "core/output/wording/warnings.h"
#include "core/run/following/follower.h"
#include "core/run/remote/host_path.h"
#include "core/run/remote/ssh.h"

#include <filesystem>
#include <ostream>

namespace hw {
namespace {

using WatchClock = std::chrono::system_clock;
using WatchSeconds = std::chrono::duration<double>;

struct WatchArguments {
    RunArguments run;
    std::string until = "failure";
    std::optional<double> silence;
    std::optional<double> interval;
    bool json = false;
};

class Watch {
public:
    Watch(const WatchArguments& arguments, const Environment& environment)
        : m_arguments(arguments),
          m_environment(environment),
          m_follower(arguments.run.paths, arguments.run.options, Follower::Keeps::DigestsOnly) {}

    int run() {
        for (bool isFirst = true;; isFirst = false) {
            const auto began = WatchClock::now();
            const bool changed = poll(isFirst);
            const JobState state = stateOf(changed && !isFirst);
            tell(state);
            if (state == JobState::Ended) return exitDone;
            if (state > JobState::AtRisk || (state == JobState::AtRisk && m_arguments.until == "risk"))
                return exitGateFailed;
            // With an interval of its own, it also keeps to a small part of a core while the job writes.
            constexpr int idlePerWork = 20;
            const WatchSeconds pause = m_arguments.interval && !m_failedAt
                                           ? std::max<WatchSeconds>(WatchSeconds(*m_arguments.interval),
                                                                    (WatchClock::now() - began) * idlePerWork)
                                           : m_follower.pause();
            constexpr std::chrono::hours longest(24);
            if (!waitWhileOutputIsRead(
                    std::chrono::ceil<std::chrono::milliseconds>(std::min<WatchSeconds>(pause, longest))))
                throw FileError("standard output", "nothing reads it any more");
        }
    }

private:
    /// A job may not have written its first step yet, and a file may be gone for a moment while it is rotated.
    bool poll(bool isFirst) {
        try {
            Progress progress;
            RunPtr run = m_follower.poll(progress);
            if (!run) return false;
            m_run = std::move(run);
            for (const Warning& warning : m_run->warnings)
                if (warning.kind != WarningKind::OldStepsDropped)
                    warnOnce(std::string(phraseOf(warning.kind).key), sentence(warning));
            return true;
        } catch (const ColumnsNeeded& error) {
            if (!error.columns.empty()) warnOnce("columns", error.what());
        } catch (const ConnectionLost& error) {
            if (isFirst) throw;
            warnOnce(error.what(), std::string(error.what()) + "; trying again");
        } catch (const ConnectionRefused&) {
            throw;
        } catch (const FileError& error) {
            const auto isToCome = [](const std::string& path) {
                std::error_code ignored;
                return !hostPathOf(path) && !std::filesystem::exists(path, ignored);
            };
            if (isFirst && std::ranges::none_of(m_arguments.run.paths, isToCome)) throw;
            warnOnce(error.what(), error.what());
        }
        return false;
    }

    void warnOnce(const std::string& key, const std::string& text) {
        if (m_warned.insert(key).second) m_environment.err << "highwater: warning: " << text << '\n';
    }

    [[nodiscard]] double silentSeconds() const {
        return WatchSeconds(WatchClock::now() - std::max(m_start, m_follower.lastHeard().value_or(m_start))).count();
    }

    JobState stateOf(bool isWriting) {
        constexpr double usualSilence = 30 * 60;
        constexpr std::chrono::seconds longestReport(10);
        const Analysis* analysis = m_run ? &m_run->analysis : nullptr;
        if (analysis != nullptr && analysis->failure() != nullptr) {
            // The rest of the traceback and the snapshot may be on their way.
            if (!m_failedAt) m_failedAt = WatchClock::now();
            const bool goesOn =
                (isWriting || m_follower.awaitsFile()) && WatchClock::now() - *m_failedAt < longestReport;
            return goesOn ? m_state.value_or(JobState::Running) : JobState::Failed;
        }
        m_failedAt.reset();
        if (analysis != nullptr && analysis->hasEnded()) return JobState::Ended;
        if (analysis != nullptr && analysis->facts.figures.contains("stopped_by_signal")) return JobState::Stopped;
        if (silentSeconds() >= m_arguments.silence.value_or(usualSilence)) return JobState::Silent;
        if (analysis == nullptr) return JobState::Waiting;
        // A risk near the edge comes and goes with each step, so it is over only after it has stayed away.
        const StepNumber last = analysis->lastStep().value_or(0);
        constexpr std::int64_t partOfRun = 10;
        if (analysis->isAtRisk()) m_riskUntil = last + std::ssize(analysis->logged.steps) / partOfRun + 1;
        if (analysis->isAtRisk()) m_lastAtRisk = last;
        return analysis->isAtRisk() || (last >= m_lastAtRisk && last < m_riskUntil) ? JobState::AtRisk
                                                                                    : JobState::Running;
    }

    void tell(JobState state) {
        if (std::exchange(m_state, state) == state) return;
        const JobReport report{state, m_run ? &m_run->analysis : nullptr, WatchClock::now(), silentSeconds()};
        print(m_arguments.json ? watchJson(report) : watchLine(report), m_environment);
    }

    const WatchArguments& m_arguments;
    const Environment& m_environment;
    Follower m_follower;
    RunPtr m_run;
    WatchClock::time_point m_start = WatchClock::now();
    std::optional<JobState> m_state;
    std::optional<WatchClock::time_point> m_failedAt;
    StepNumber m_lastAtRisk = 0;
    StepNumber m_riskUntil = 0;
    std::set<std::string> m_warned;
};

} // namespace

Subcommand addWatch(CLI::App& app) {
    const auto given = std::make_shared<WatchArguments>();
    CLI::App* command =
        app.add_subcommand("watch", "Follow a running job, and print a line whenever its state changes");
    command->add_option("PATH", given->run.paths, "The files or the folder that the job writes, also as HOST:PATH")
        ->type_name("")
        ->required();
    addGpuSize(*command, given->run.options.gpuSize);
    command->add_option("--until", given->until, "Exit with 1 at this state: risk, or by default failure")
        ->type_name("STATE")
        ->check(CLI::IsMember({"risk", "failure"}));
    addAmount(*command, "--silence", given->silence, parseSecondsArgument, "TIME",
              "Exit with 1 if the job writes nothing for so long: by default 30m; or never");
    addAmount(*command, "--interval", given->interval, parseSecondsArgument, "TIME",
              "Look no more often than this, as in 10s");
    command->add_flag("--json", given->json, "Print a JSON object a line");
    addRunOptions(*command, given->run.options);
    command->footer("Examples:\n  highwater watch gpu01:/scratch/run\n  highwater watch train.log --card H100 --until "
                    "risk || scancel $JOB");
    return {command, [given](const Environment& environment) {
                if (std::ranges::count(given->run.paths, "-") > 0)
                    throw UsageError("watch follows files, and not standard input: write the log to one, as tee does");
                return Watch(*given, environment).run();
            }};
}

} // namespace hw
