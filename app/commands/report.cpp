#include "app/commands/command.h"
#include "app/commands/flags.h"
#include "core/io/sink.h"
#include "core/model/format.h"
#include "core/output/text/report_text.h"
#include "core/output/wording/hidden_names.h"
#include "core/output/wording/names.h"
#include "core/readers/own_output.h"
#include "core/text/text.h"

namespace hw {

std::string_view programVersion() { return HIGHWATER_VERSION; }

std::vector<std::string> inputPathsOf(const ReportSubject& subject) {
    std::vector<std::string> paths;
    for (const RunPtr& run : {subject.run, subject.otherRun})
        if (run) paths.insert(paths.end(), run->inputPaths.begin(), run->inputPaths.end());
    if (const auto dataset = subject.view.options.find("whatif.dataset"); dataset != subject.view.options.end())
        paths.push_back(dataset->second);
    return paths;
}

void hideNames(ReportSubject& subject) {
    std::vector<RunPtr> runs{subject.run};
    if (subject.otherRun) runs.push_back(subject.otherRun);
    const HiddenNames hidden(runs);
    subject.run = hidden.copyOf(*subject.run, subject.otherRun ? "the first run" : "a run");
    if (subject.otherRun) subject.otherRun = hidden.copyOf(*subject.otherRun, "the second run");
    for (Note& note : subject.notes)
        std::tie(note.text, note.at.input) = std::pair(hidden.inNote(note.text), "its input");
    subject.view.options.erase("whatif.dataset");
    subject.view.options["timeline.scopes"] = "hidden"; // a program may name them after its samples
}

std::string titleOfReport(const ReportSubject& subject, const ReportOptions& options) {
    const std::string name =
        subject.run->name + (subject.otherRun ? " (A) against " + subject.otherRun->name + " (B)" : "");
    return !options.title.empty() ? printable(options.title)
                                  : std::string(reportSignature) + (options.hideNames ? "" : ": " + name);
}

std::vector<std::string> finePrintOf(const ReportSubject& subject, const DeviceDigest* shown,
                                     const DeviceDigest* otherShown, bool namesHidden) {
    std::vector<std::string> lines = linesOnInputs(*subject.run, shown, subject.otherRun ? "A. " : "", namesHidden);
    if (subject.otherRun)
        std::ranges::move(linesOnInputs(*subject.otherRun, otherShown, "B. ", namesHidden), std::back_inserter(lines));
    lines.push_back("Made by Highwater " + std::string(programVersion()) + ".");
    return lines;
}

void writeReport(const ReportSubject& subject, const std::vector<OutputFile>& files) {
    const std::vector<std::string> inputs = inputPathsOf(subject);
    for (const OutputFile& file : files) {
        refuseToOverwrite(inputs, file.path);
        refuseToOverwriteWorkspace(file.path);
        std::error_code ignored;
        if (!file.named && std::filesystem::exists(file.path, ignored) && !isOwnOutput(headOfFile(file.path)))
            throw FileError(file.path, "a picture of the report would replace this file, which Highwater did not "
                                       "write: move it, or give the report another name");
        refuseUnwritable(file.path);
    }
    for (const OutputFile& file : files) writeAtomically(file.path, file.bytes);
}

namespace {

std::string markdownWithoutPictures(ReportSubject subject, const ReportOptions& options) {
    if (options.hideNames) hideNames(subject);
    const Analysis& analysis = subject.run->analysis;
    ReportText report{.title = titleOfReport(subject, options)};
    if (subject.otherRun) {
        report.addComparison(compare(analysis, subject.otherRun->analysis, subject.view.offset), analysis,
                             subject.otherRun->analysis);
    } else {
        report.addVerdict(*subject.run);
        std::vector<std::string> parts;
        parts.reserve(analysis.budget.parts.size());
        for (const Budget::Part& part : analysis.budget.parts)
            parts.push_back(std::string(labelOf(part)) + ": " + formatBytes(part.bytes, 1));
        report.addList("Where the bytes are", std::move(parts));
        report.addFixes(analysis);
        report.addStack(*subject.run);
    }
    std::vector<std::string> notes;
    notes.reserve(subject.notes.size());
    for (const Note& note : subject.notes)
        notes.push_back(fill("[{text}|Marked][ ({step})]",
                             {{"text", Value::term(note.text)}, {"step", Value::step(note.at.step)}},
                             Wording(analysis.facts)));
    report.addNotes(std::move(notes));
    report.addList("Versions and inputs", finePrintOf(subject, nullptr, nullptr, options.hideNames));
    return markdownOf(report, [](const std::string&) { return ""; });
}

int reportCommand(const Opening& opening, const ReportOptions& options, const std::string& output,
                  const Environment& environment) {
    if (environment.graphics == nullptr && (!lowercase(output).ends_with(".md") || !options.panels.empty()))
        throw UsageError(
            "highwater-cli is built without Qt, so it cannot draw a report: name a .md file for one without "
            "pictures, or use highwater, which needs no display for it");
    if (const std::string name = lowercase(output);
        !name.ends_with(".png") && !name.ends_with(".pdf") && !name.ends_with(".md"))
        throw FileError(output, "a report's name must end in .png, .pdf or .md");
    const Workspace& workspace = opening.workspace;
    ReportSubject subject{loadWithWarnings(workspace.run, environment), nullptr, workspace.view, workspace.notes};
    if (!workspace.compared.empty()) subject.otherRun = loadWithWarnings(workspace.compared, environment);
    writeReport(subject, environment.graphics != nullptr
                             ? environment.graphics->drawReport(subject, options, output)
                             : std::vector<OutputFile>{{output, markdownWithoutPictures(subject, options)}});
    return exitDone;
}

} // namespace

Subcommand addReport(CLI::App& app) {
    struct Given {
        RunArguments run;
        std::vector<std::string> compared;
        ReportOptions options;
        std::string output;
        bool connects = false;
    };
    const auto given = std::make_shared<Given>();

    CLI::App* command =
        app.add_subcommand("report", "Draw the annotated report of a run or a workspace; needs no display");
    addRunArguments(*command, given->run);
    addGpuSize(*command, given->run.options.gpuSize);
    command->add_option("-o,--output", given->output, "The file to write: .png, .pdf, or .md with pictures beside it")
        ->type_name("FILE")
        ->required();
    command->add_option("--title", given->options.title, "In place of the run's name")->type_name("TEXT");
    command->add_option("--panels", given->options.panels, "Which to show, between commas")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("LIST")
        ->check(CLI::IsMember(std::vector<std::string>(reportPanels.begin(), reportPanels.end())));
    command->add_flag("--dark", given->options.dark, "Use the dark theme");
    command->add_option("--scale", given->options.scale, "Pixels to a point: by default 2")
        ->type_name("N")
        ->check(CLI::Range(1.0, 4.0).description(""));
    command->add_flag("--hide-names", given->options.hideNames,
                      "Leave out paths, file names of inputs, sample ids and exceptions' text");
    command->add_flag("--connect", given->connects, "Let a workspace open its runs on other hosts");
    addTwoRuns(*command, given->compared);
    command->footer("Examples:\n  highwater report runs/sft -o oom.png\n  highwater report --compare runs/main "
                    "runs/branch -o change.md");
    return {command, [given](const Environment& environment) {
                const Opening opening = openingOf(given->run, given->compared);
                if (!given->connects) refuseToConnect(opening, "pass --connect to allow that");
                return reportCommand(opening, given->options, given->output, environment);
            }};
}

} // namespace hw
