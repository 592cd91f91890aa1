#include "app/commands/flags.h"
#include "core/io/sink.h"
#include "core/output/json/limits_json.h"
#include "core/output/text/limits_report.h"
#include "core/output/wording/remarks.h"

namespace hw {
namespace {

struct LimitsArguments {
    RunArguments run;
    GpuQuestion gpu;
    std::string output;
};

int limitsCommand(const LimitsArguments& arguments, const Environment& environment) {
    const FitQuestion question = arguments.gpu.question();
    const RunPtr run = loadWithWarnings(arguments.run, environment);
    refuseToOverwriteInput(*run, arguments.output);
    Progress progress;
    try {
        const BatchLimits limits = batchLimitsOf(run->analysis, historiesOf(*run, progress), question, progress);
        writeAtomically(arguments.output, limitsJson(limits));
        if (!isStandardOutput(arguments.output)) print(limitsText(*run, limits), environment);
    } catch (const NoAnswer& refusal) {
        throw FileError(run->name, sentence(refusal.reason));
    }
    return exitDone;
}

} // namespace

Subcommand addLimits(CLI::App& app) {
    const auto given = std::make_shared<LimitsArguments>();
    CLI::App* command =
        app.add_subcommand("limits", "Write the table of the batches that fit, for highwater_recorder.split");
    addRunArguments(*command, given->run);
    addGpuQuestion(*command, given->gpu);
    command->add_option("-o,--output", given->output, "The file to write")->type_name("FILE")->required();
    command->footer("Examples:\n  highwater limits runs/sft -o limits.json\n  highwater limits runs/sft --card H200 -o "
                    "limits.json");
    return {command, [given](const Environment& environment) { return limitsCommand(*given, environment); }};
}

} // namespace hw
