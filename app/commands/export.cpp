#include "app/commands/export.h"

#include "app/commands/flags.h"
#include "core/io/sink.h"
#include "core/model/format.h"
#include "core/output/export/bundle.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <charconv>
#include <ostream>

namespace hw {
namespace {

struct ExportArguments {
    ExportRequest request;
    std::optional<std::string> steps; ///< as typed
    std::string output;
    bool toBundle = false;
};

/// A flag that takes one of a few words, listed in the order of the enum.
template <class Enum, std::size_t Count>
CLI::Option* addChoice(CLI::App& command, const char* flag, Enum& value, const std::array<const char*, Count>& words,
                       const char* help) {
    const auto set = [&value, &words](const std::string& word) {
        value = static_cast<Enum>(std::ranges::find(words, word) - words.begin());
    };
    return command.add_option_function<std::string>(flag, set, help)
        ->type_name("WORD")
        ->check(CLI::IsMember(std::vector<std::string>(words.begin(), words.end())));
}

void refuseIdleFlags(const ExportRequest& request) {
    if (request.table != ExportTable::Steps && request.format != ExportFormat::Csv)
        throw UsageError("--table goes with --to csv");
    if (request.allFrames && request.format != ExportFormat::Folded)
        throw UsageError("--all-frames goes with --to folded");
    if (request.atPeak && !request.isOfMoment())
        throw UsageError("--at-peak goes with --to folded, --table blocks or --table sites");
}

int bundleCommand(const RunArguments& run, const ExportArguments& arguments, const Environment& environment) {
    const ExportRequest& request = arguments.request;
    if (arguments.steps || request.rank || request.device || request.atPeak || request.allFrames ||
        request.table != ExportTable::Steps)
        throw UsageError("--to bundle chooses the steps and the rank itself, and takes only --hide-names");
    if (arguments.output == "-") throw UsageError("--to bundle writes a file: name one, such as run.highwater");
    const Opening opening = openingOf(run, {});
    refuseToConnect(opening, "open it in the window, which asks first");
    const RunPtr loaded = loadWithWarnings(opening.workspace.run, environment);
    refuseToOverwriteInput(*loaded, arguments.output);
    refuseUnwritable(arguments.output);
    Progress progress;
    const Bundle bundle = bundleOf(loaded, opening.workspace, request.hideNames, progress);
    std::ostream& told = isStandardOutput(arguments.output) ? environment.err : environment.out;
    told << "The bundle contains:\n";
    for (const std::string& line : bundle.contents) told << "  - " << printable(line) << '\n';
    told << std::flush;
    writeAtomically(arguments.output, bundle.bytes);
    told << "Wrote " << formatBytes(Bytes(std::ssize(bundle.bytes)), 1) << " to " << printable(arguments.output)
         << '\n';
    return exitDone;
}

int exportCommand(const RunArguments& run, const ExportArguments& arguments, const Environment& environment) {
    if (arguments.toBundle) return bundleCommand(run, arguments, environment);
    ExportRequest request = arguments.request;
    if (request.hideNames) throw UsageError("--hide-names goes with --to bundle");
    if (arguments.steps) request.steps = parseStepRange(*arguments.steps);
    refuseIdleFlags(request);
    const RunPtr loaded = loadWithWarnings(run, environment);

    Progress progress;
    const bool piped = arguments.output == "-";
    const Sink toStandardOutput = [&environment](std::string_view bytes) {
        if (!(environment.out << bytes)) throw FileError("standard output", "cannot write");
    };
    const Exported result = piped ? exportRun(*loaded, request, toStandardOutput, progress)
                                  : exportToFile(*loaded, request, arguments.output, progress);
    for (const std::string& warning : result.warnings) environment.err << "highwater: warning: " << warning << '\n';
    print(piped || isStandardOutput(arguments.output)
              ? ""
              : fmt::format("Wrote {} to {}\n", result.what, printable(arguments.output)),
          environment);
    return exitDone;
}

} // namespace

StepRange parseStepRange(std::string_view text) {
    const std::string plain = withPlainCharacters(text);
    const auto refusal = [text] {
        return UsageError(fmt::format("--steps takes a range such as 20:23, 20:, :23 or 23, not \"{}\"", text));
    };
    const auto endIn = [&refusal](std::string_view part) -> std::optional<StepNumber> {
        part = trimmed(part);
        if (part.empty()) return std::nullopt;
        StepNumber number = 0;
        const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), number);
        if (error != std::errc() || end != part.data() + part.size()) throw refusal();
        return number;
    };
    const std::size_t colon = plain.find(':');
    const StepRange range{endIn(plain.substr(0, colon)),
                          endIn(colon == std::string::npos ? plain : plain.substr(colon + 1))};
    if (range.isWhole()) throw refusal();
    if (range.first && range.last && range.last < range.first)
        throw UsageError(fmt::format("--steps {} ends before it begins", text));
    return range;
}

Subcommand addExport(CLI::App& app) {
    struct Given {
        RunArguments run;
        ExportArguments arguments;
    };
    const auto given = std::make_shared<Given>();

    CLI::App* command =
        app.add_subcommand("export", "Write a run for other tools, or a few of its steps as a small snapshot");
    addRunArguments(*command, given->run);
    addGpuSize(*command, given->run.options.gpuSize);
    ExportRequest& request = given->arguments.request;
    std::vector<std::string> formats(exportFormatKeys.begin(), exportFormatKeys.end());
    formats.emplace_back("bundle");
    const auto setFormat = [&arguments = given->arguments](const std::string& word) {
        const auto* key = std::ranges::find(exportFormatKeys, word);
        arguments.toBundle = key == exportFormatKeys.end();
        if (!arguments.toBundle) arguments.request.format = static_cast<ExportFormat>(key - exportFormatKeys.begin());
    };
    command
        ->add_option_function<std::string>(
            "--to", setFormat, "A Chrome trace, folded stacks, a table, a PyTorch snapshot, or one file to hand over")
        ->type_name("WORD")
        ->check(CLI::IsMember(formats))
        ->required();
    command->add_flag("--hide-names", request.hideNames,
                      "For bundle: leave out folders, names of inputs and sample ids");
    command->add_option("-o,--output", given->arguments.output, "The file to write; - is standard output")
        ->type_name("FILE")
        ->required();
    command->add_option("--steps", given->arguments.steps, "Only these, both included: 20:23, 20:, :23 or 23")
        ->type_name("A:B");
    addChoice(*command, "--table", request.table, exportTableKeys, "For csv: by default the steps");
    command->add_flag("--at-peak", request.atPeak, "For folded, blocks and sites: the peak, rather than the failure");
    command->add_flag("--all-frames", request.allFrames, "For folded: keep PyTorch's and C++ frames");
    command->add_option("--rank", request.rank, "By default all in a trace or a table of steps, else the verdict's")
        ->type_name("N");
    command->add_option("--device", request.device, "Likewise, by the GPU's number")->type_name("N");
    command->footer("Examples:\n  highwater export runs/sft --to bundle -o sft.highwater\n"
                    "  highwater export runs/sft --to perfetto -o trace.json\n"
                    "  highwater export runs/sft --to folded -o oom.folded\n"
                    "  highwater export runs/sft --to csv --table sites -o sites.csv\n"
                    "  highwater export runs/sft --to snapshot --steps 18:19 -o excerpt.pickle");
    return {command, [given](const Environment& environment) {
                return exportCommand(given->run, given->arguments, environment);
            }};
}

} // namespace hw
