#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

/// The manual page and the shells' completions, made from the definitions that parse the command line.
namespace hw {

struct Usage {
    struct Option {
        std::vector<std::string> names; ///< with their dashes; a positional argument has one, without
        std::string value;              ///< "FILE"; empty for a switch
        std::vector<std::string> choices;
        std::string help;
        bool required = false;
        bool repeats = false;

        [[nodiscard]] bool isPositional() const { return !names.front().starts_with('-'); }
        [[nodiscard]] bool takesPath() const { return value == "FILE" || value == "A B"; }
    };
    std::string name;
    std::string summary;
    std::vector<Option> options;
    std::vector<std::string> examples;
    std::vector<Usage> commands;
};

Usage usageOf(const CLI::App& app);

std::string manualPage(const Usage& usage, const std::string& version);
std::string bashCompletion(const Usage& usage);
std::string zshCompletion(const Usage& usage);

} // namespace hw
