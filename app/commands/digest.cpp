#include "app/commands/flags.h"
#include "core/run/digests/write_digest.h"

namespace hw {

Subcommand addDigest(CLI::App& app) {
    struct Given {
        RunArguments run;
        std::string output;
        bool wholeLogs = false;
        bool forSsh = false;
    };
    const auto given = std::make_shared<Given>();

    CLI::App* command =
        app.add_subcommand("digest", "Reduce a rank's snapshot to a small file, which opens in its place");
    command->add_option("PATH", given->run.paths, "The snapshot, and the run's logs and samples")
        ->type_name("")
        ->required();
    command->add_option("-o,--output", given->output, "The file to write")->type_name("FILE")->required();
    CLI::Option* whole = command->add_flag("--whole-logs", given->wholeLogs,
                                           "Store the logs, samples and configs whole, with any secrets in them");
    command
        ->add_flag("--for-ssh", given->forSsh, "Store the inputs' paths and no logs; Highwater runs this for HOST:PATH")
        ->excludes(whole);
    addRunOptions(*command, given->run.options);
    command->footer("Examples:\n  mkdir -p digests\n  highwater digest snapshot_rank3.pickle train.log samples.jsonl "
                    "-o digests/rank3.digest\n"
                    "  highwater analyze digests");
    return {command, [given](const Environment& environment) {
                Progress progress;
                const CarriedLogs carried = given->forSsh      ? CarriedLogs::Names
                                            : given->wholeLogs ? CarriedLogs::Whole
                                                               : CarriedLogs::Extracts;
                warn(writeDigest(given->run.options, given->run.paths, given->output, carried, progress), environment);
                return exitDone;
            }};
}

} // namespace hw
