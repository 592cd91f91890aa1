#include "app/commands/usage/usage.h"

#include <fmt/format.h>

#include <algorithm>

namespace hw {
namespace {

constexpr std::string_view ending = R"(.SH "EXIT STATUS"
.TP
.B 0
The job was done, which includes finding that a run ran out of memory.
.TP
.B 1
The peak rose by more than \fB\-\-fail\-above\fR allows.
.TP
.B 2
Bad usage or input.
.SH ENVIRONMENT
.TP
.BR DISPLAY ", " WAYLAND_DISPLAY
With neither, the verdict is printed in place of the window.
.TP
.B HIGHWATER_EDITOR
The command that opens a source file, with %f for the file and %l for the line.
.SH "SEE ALSO"
The manual is installed in \fIshare/doc/highwater\fR, beside the folder of this program.
)";

/// Such that what is copied from the page can be typed into a shell.
std::string roff(std::string_view text) {
    std::string result = text.starts_with('.') ? "\\&" : "";
    for (const char c : text) result += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : std::string(1, c);
    return result;
}

std::string valueOf(const Usage::Option& option) {
    if (option.isPositional()) return fmt::format("\\fI{}\\fR{}", option.names.front(), option.repeats ? "..." : "");
    return option.value.empty() ? "" : fmt::format(" \\fI{}\\fR", roff(option.value));
}

std::string synopsisOf(const std::string& call, const Usage& command) {
    std::string line = fmt::format("\\fB{}\\fR", call);
    for (const Usage::Option& option : command.options)
        if (option.isPositional())
            line += option.required ? " " + valueOf(option) : " [" + valueOf(option) + "]";
        else if (option.required)
            line += fmt::format(" \\fB{}\\fR{}", roff(option.names.front()), valueOf(option));
    return line + " [\\fIOPTION\\fR...]\n.br\n";
}

/// Leaves out what a command has in common with `parent`, but for its name.
std::string optionsOf(const Usage& command, const Usage* parent) {
    std::string text;
    std::vector<std::string> common;
    for (const Usage::Option& option : command.options) {
        const auto isSame = [&](const Usage::Option& other) {
            return other.names == option.names && other.help == option.help;
        };
        std::vector<std::string> names;
        for (const std::string& name : option.names)
            if (!option.isPositional()) names.push_back(fmt::format("\\fB{}\\fR", roff(name)));
        if (parent != nullptr && std::ranges::any_of(parent->options, isSame)) {
            if (!names.empty()) common.push_back("\\%" + names.back());
            continue;
        }
        text += fmt::format(".TP\n{}{}\n{}\n", fmt::join(names, ", "), valueOf(option), roff(option.help));
        if (!option.choices.empty()) text += fmt::format("({})\n", fmt::join(option.choices, ", "));
    }
    if (!common.empty()) text += fmt::format(".PP\nAs above: {}.\n", fmt::join(common, ", "));
    text += ".PP\nFor example:\n.PP\n.RS 4\n.EX\n";
    for (const std::string& example : command.examples) text += roff(example) + "\n";
    return text + ".EE\n.RE\n";
}

} // namespace

std::string manualPage(const Usage& usage, const std::string& version) {
    std::string page = fmt::format(".TH HIGHWATER 1 \"\" \"Highwater {}\" \"User Commands\"\n.ad l\n.nh\n", version);
    page += ".SH NAME\nhighwater, highwater\\-cli \\- show why a training run ran out of GPU memory\n.SH SYNOPSIS\n";
    page += synopsisOf(usage.name, usage);
    for (const Usage& command : usage.commands) page += synopsisOf(usage.name + " " + command.name, command);
    page += ".SH DESCRIPTION\n" + roff(usage.summary) +
            "\nIt reads PyTorch memory snapshots, profiler traces, training logs and tables of metrics.\n"
            ".PP\n\\fBhighwater\\-cli\\fR is the same program without Qt: it has no window, and draws no report.\n"
            ".SH OPTIONS\n" +
            optionsOf(usage, nullptr) + ".SH COMMANDS\n";
    for (const Usage& command : usage.commands)
        page += fmt::format(".SS {}\n{}.\n{}", command.name, roff(command.summary), optionsOf(command, &usage));
    return page.append(ending);
}

} // namespace hw
