#include "app/commands/usage/usage.h"

#include <CLI/App.hpp>

namespace hw {
namespace {

Usage::Option optionOf(const CLI::Option& defined) {
    Usage::Option option{.help = defined.get_description(),
                         .required = defined.get_required(),
                         .repeats = defined.get_expected_max() > 2};
    for (const std::string& name : defined.get_snames()) option.names.push_back("-" + name);
    for (const std::string& name : defined.get_lnames()) option.names.push_back("--" + name);
    if (option.names.empty()) option.names.push_back(defined.get_name());
    if (defined.get_items_expected_max() == 0) return option;

    // CLI11 gives a check's words only as a part of the type's name: "WORD:{a,b}".
    const std::string type = defined.get_type_name();
    option.value = type.substr(0, type.find(":{"));
    if (option.value != type) {
        std::istringstream words(type.substr(option.value.size() + 2, type.size() - option.value.size() - 3));
        for (std::string word; std::getline(words, word, ',');) option.choices.push_back(word);
    }
    return option;
}

} // namespace

Usage usageOf(const CLI::App& app) {
    Usage usage{.name = app.get_name(), .summary = app.get_description()};
    for (const CLI::Option* option : app.get_options()) usage.options.push_back(optionOf(*option));
    std::istringstream footer(app.get_footer());
    for (std::string line; std::getline(footer, line);)
        if (line.starts_with("  ")) usage.examples.push_back(line.substr(2));
    for (const CLI::App* command : app.get_subcommands({})) usage.commands.push_back(usageOf(*command));
    return usage;
}

} // namespace hw
