#include "app/commands/command.h"
#include "app/commands/flags.h"
#include "core/output/json/json_report.h"
#include "core/output/text/text_report.h"

namespace hw {

int analyzeCommand(const RunArguments& run, bool json, bool full, const Environment& environment) {
    const RunPtr loaded = loadWithWarnings(run, environment);
    print(json ? jsonReport(*loaded) : textReport(*loaded, full ? Detail::Full : Detail::Brief), environment);
    return exitDone;
}

Subcommand addAnalyze(CLI::App& app) {
    struct Given {
        RunArguments run;
        bool json = false;
        bool full = false;
    };
    const auto given = std::make_shared<Given>();

    CLI::App* command = app.add_subcommand("analyze", "Print the verdict and the fixes");
    command->alias("analyse");
    addRunArguments(*command, given->run);
    addGpuSize(*command, given->run.options.gpuSize);
    command->add_flag("--json", given->json, "Print JSON instead of text");
    command->add_flag("--full", given->full, "Add each fix's code, where the bytes are, the failures and the steps");
    command->footer(
        "Examples:\n  highwater analyze runs/sft\n  highwater analyze train.log --json | jq .verdict.headline");

    return {command, [given](const Environment& environment) {
                return analyzeCommand(given->run, given->json, given->full, environment);
            }};
}

} // namespace hw
