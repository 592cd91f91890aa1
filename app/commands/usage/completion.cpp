#include "app/commands/usage/usage.h"

#include <fmt/format.h>

namespace hw {
namespace {

/// The branches of a `case` on "command flag", where the flag is the word before the one being typed.
std::string bashBranches(const std::string& name, const Usage& command) {
    std::string text;
    std::vector<std::string> flags;
    for (const Usage::Option& option : command.options) {
        if (option.isPositional()) continue;
        flags.insert(flags.end(), option.names.begin(), option.names.end());
        for (const std::string& flag : option.value.empty() ? std::vector<std::string>() : option.names)
            text +=
                fmt::format("        '{} {}') {} ;;\n", name, flag,
                            option.takesPath() ? "paths=1" : fmt::format("words='{}'", fmt::join(option.choices, " ")));
    }
    return text + fmt::format("        '{} '*) paths=1 flags='{}' ;;\n", name, fmt::join(flags, " "));
}

/// For a description within single quotes and brackets.
std::string zshQuoted(std::string_view text) {
    std::string result;
    for (const char c : text) {
        if (c == '[' || c == ']' || c == ':' || c == '\\') result += '\\';
        result += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
    }
    return result;
}

std::string zshArguments(const Usage& command) {
    std::string text = "_arguments";
    for (const Usage::Option& option : command.options) {
        if (option.isPositional()) continue;
        const std::string action = option.takesPath()       ? "_files"
                                   : option.choices.empty() ? " "
                                                            : fmt::format("({})", fmt::join(option.choices, " "));
        for (const std::string& flag : option.names)
            text += fmt::format(" \\\n      '{}{}[{}]{}'", flag,
                                flag.starts_with("--") && !option.value.empty() ? "=" : "", zshQuoted(option.help),
                                option.value.empty() ? "" : fmt::format(":{}:{}", zshQuoted(option.value), action));
    }
    return text + " \\\n      '*:path:_files'";
}

} // namespace

std::string bashCompletion(const Usage& usage) {
    std::vector<std::string> names;
    std::string branches = bashBranches("", usage);
    for (const Usage& command : usage.commands) {
        names.push_back(command.name);
        branches += bashBranches(command.name, command);
    }
    return fmt::format(R"sh(# Completion for bash, from `highwater --generate bash`.
_highwater() {{
    local typed=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}}
    local commands='{0}' command= words= flags= paths=
    # Bash parts --flag=value into three words.
    if [[ $typed == = ]]; then typed=; elif [[ $before == = ]]; then before=${{COMP_WORDS[COMP_CWORD-2]}}; fi
    if ((COMP_CWORD == 1)); then
        words=$commands
    elif [[ " $commands " == *" ${{COMP_WORDS[1]}} "* ]]; then
        command=${{COMP_WORDS[1]}}
    fi
    case "$command $before" in
{1}    esac
    if [[ $typed == -* ]]; then words=$flags paths=; fi
    COMPREPLY=($(compgen -W "$words" -- "$typed"))
    [[ $paths ]] || return 0
    compopt -o filenames 2>/dev/null
    local path
    while IFS= read -r path; do COMPREPLY+=("$path"); done < <(compgen -f -- "$typed")
}}
complete -F _highwater highwater highwater-cli
)sh",
                       fmt::join(names, " "), branches);
}

std::string zshCompletion(const Usage& usage) {
    std::string branches;
    std::string names;
    for (const Usage& command : usage.commands) {
        branches +=
            fmt::format("  {})\n    shift words; (( CURRENT-- ))\n    {} ;;\n", command.name, zshArguments(command));
        names += fmt::format("\n      '{}:{}'", command.name, zshQuoted(command.summary));
    }
    return fmt::format(R"sh(#compdef highwater highwater-cli
# Completion for zsh, from `highwater --generate zsh`.
local chosen
(( CURRENT > 2 )) && chosen=$words[2]
case $chosen in
{0}  *)
    local -a subcommands=({1})
    (( CURRENT == 2 )) && _describe command subcommands
    {2} ;;
esac
)sh",
                       branches, names, zshArguments(usage));
}

} // namespace hw
