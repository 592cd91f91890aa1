#include "core/run/file_names.h"
#include "core/run/read_source.h"

namespace hw {
namespace {

/// What a path is to a run: all of it, or one kind of its files.
std::string_view kindOf(const std::string& path) {
    constexpr std::string_view wholeRun = "run";
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) return wholeRun;
    try {
        std::vector<std::string> warnings;
        const Source source = findSources({path}, warnings, Progress()).at(0);
        const Format& format = sniffSource(source);
        return format.role == Role::Archive                                                              ? wholeRun
               : format.role == Role::History || format.role == Role::Digest || format.key == "text_log" ? format.name
                                                                                                         : "";
    } catch (const std::exception&) {
        return {}; // opening it will say why
    }
}

} // namespace

bool areTwoRuns(const std::string& first, const std::string& second) {
    const std::filesystem::path a = first;
    const std::filesystem::path b = second;
    const bool twoRanks =
        rankInPath(first + "/") != rankInPath(second + "/") || rankInPath(first) != rankInPath(second);
    const bool outputAndErrors =
        a.parent_path() == b.parent_path() && a.extension() != b.extension() && a.stem() == b.stem();
    const std::string_view kind = kindOf(first);
    return !twoRanks && !outputAndErrors && !kind.empty() && kind == kindOf(second);
}

} // namespace hw
