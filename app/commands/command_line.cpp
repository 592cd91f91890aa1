#include "app/commands/flags.h"
#include "app/commands/usage/usage.h"
#include "core/base/parallel.h"
#include "core/text/text.h"

namespace hw {
namespace {

std::string generate(const CLI::App& app, std::string_view what) {
    const Usage usage = usageOf(app);
    return what == "man"    ? manualPage(usage, HIGHWATER_VERSION)
           : what == "bash" ? bashCompletion(usage)
                            : zshCompletion(usage);
}

void addJobs(CLI::App& command, std::size_t& jobs) {
    command.add_option("--jobs", jobs, "The CPUs to use: by default, all that this process or its Slurm job may")
        ->type_name("N")
        ->check(CLI::Range(1, 1024).description(""));
}

} // namespace

int runCommandLine(std::vector<std::string> arguments, const Environment& environment) {
    CLI::App app("Shows why a training run ran out of GPU memory. Without a command, opens the window.", "highwater");
    app.set_version_flag("--version", "highwater " HIGHWATER_VERSION);
    std::string generated;
    app.add_option("--generate", generated, "Print the manual page, or a shell's completion script")
        ->type_name("WORD")
        ->check(CLI::IsMember({"man", "bash", "zsh"}));
    app.require_subcommand(0, 1);
    app.footer("Examples:\n  highwater runs/sft\n  highwater analyze snapshot.pickle train.log");
    RunArguments windowRun;
    addRunArguments(app, windowRun);
    addGpuSize(app, windowRun.options.gpuSize);

    std::vector<std::string> twoRuns;
    addTwoRuns(app, twoRuns);
    const std::array commands{addAnalyze(app), addDigest(app), addCompare(app), addWhatIf(app), addFit(app),
                              addPlan(app),    addReport(app), addExport(app),  addWatch(app),  addLimits(app)};
    std::size_t jobs = 0;
    addJobs(app, jobs);
    for (CLI::App* command : app.get_subcommands({})) addJobs(*command, jobs);
    allowRepeats(app);

    try {
        std::ranges::reverse(arguments); // as CLI11 wants them
        app.parse(arguments);
        refuseContradictions(app);
        setCoreCount(jobs);
        if (!generated.empty()) {
            print(generate(app, generated), environment);
            return exitDone;
        }
        if (!app.get_subcommands().empty() && !windowRun.empty())
            throw UsageError("the command comes first, then its paths and flags");
        if (CLI::App* report = app.get_subcommand("report"); *report && !twoRuns.empty()) // --compare may come first
            report->get_option("--compare")->add_result(twoRuns)->run_callback();
        for (const Subcommand& command : commands)
            if (*command.parser) return command.run(environment);
        return windowCommand(twoRuns.empty() ? openingOfMany(windowRun) : openingOf(windowRun, twoRuns), environment);
    } catch (const CLI::Success& request) {
        return app.exit(request, environment.out, environment.err);
    } catch (const CLI::ParseError& error) {
        environment.err << "highwater: " << printable(error.what()) << " (see --help)\n";
    } catch (const std::exception& error) {
        environment.err << "highwater: " << printable(error.what()) << '\n';
    }
    return exitBadInput;
}

} // namespace hw
