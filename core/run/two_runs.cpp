#include "core/readers/own_output.h"
#include "core/run/file_names.h"
#include "core/run/read_source.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <algorithm>
#include <set>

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
        const bool isBundle = headOfFile(path).starts_with(bundleSignature);
        return format.role == Role::Archive || isBundle                                                  ? wholeRun
               : format.role == Role::History || format.role == Role::Digest || format.key == "text_log" ? format.name
                                                                                                         : "";
    } catch (const std::exception&) {
        return {}; // opening it will say why
    }
}

/// What tells the folders of a sweep from the parts of one run: each has the same best kind of file, of the same rank.
std::optional<std::pair<Role, std::optional<int>>> bestFileIn(const std::string& folder) {
    constexpr std::size_t looked = 200;
    std::optional<std::pair<Role, std::optional<int>>> best;
    std::vector<std::string> warnings;
    std::vector<Source> sources = findSources({folder}, warnings, Progress());
    sources.resize(std::min(sources.size(), looked));
    for (const Source& source : sources) try {
            const Format& format = sniffSource(source);
            const std::optional<int> rank = rankInPath(std::string_view(source.name).substr(folder.size()));
            if (format.role == Role::History || format.role == Role::Digest) return std::pair(Role::History, rank);
            if (format.key == "text_log" && !best) best = {Role::Log, rank};
        } catch (const std::exception&) {
            continue; // opening it will say why
        }
    return best;
}

std::vector<std::string> runsInFolder(const std::string& folder) {
    static const Pattern part =
        R"((?i)^(?:(?:global_)?step|checkpoint|ckpt|epoch|iter|node|host|worker|process|gpu|attempt)[-_]?\d+$)";
    std::vector<std::string> folders;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
        const std::string name = entry.path().filename();
        if (name.starts_with('.')) continue;
        if (!entry.is_directory(error) ? !isOwnOutput(headOfFile(entry.path())) && !kindOf(entry.path()).empty()
                                       : part.foundIn(name) || rankInPath(name + "/"))
            return {};
        if (entry.is_directory(error)) folders.push_back(entry.path());
    }
    std::ranges::sort(folders, naturallyLess);
    std::set<std::pair<Role, std::optional<int>>> kinds;
    std::erase_if(folders, [&kinds](const std::string& each) {
        const auto best = bestFileIn(each);
        if (best) kinds.insert(*best);
        return !best;
    });
    const auto withHistory = std::ranges::count(kinds, Role::History, &decltype(kinds)::value_type::first);
    return folders.size() > 1 && (kinds.size() == 1 || (withHistory == 1 && folders.size() > 3))
               ? folders
               : std::vector<std::string>();
}

} // namespace

std::vector<std::string> runsAmong(const std::vector<std::string>& paths) {
    if (paths.size() == 1) return runsInFolder(paths.front());
    const auto isOther = [&](const std::string& path) { return areTwoRuns(paths.front(), path); };
    return !paths.empty() && std::all_of(paths.begin() + 1, paths.end(), isOther) ? paths : std::vector<std::string>();
}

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
