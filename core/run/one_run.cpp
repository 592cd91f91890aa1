#include "core/run/gather.h"
#include "core/run/remote/host_path.h"
#include "core/run/separation/other_runs.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <fmt/core.h>

#include <filesystem>

namespace hw {
namespace {

void checkPattern(const std::string& expression) {
    if (expression.empty()) return;
    try {
        if (std::ranges::count(Pattern(expression.c_str()).groupNames(), "step") == 0)
            throw BadInput("it needs a group (?P<step>\\d+)");
    } catch (const BadInput& error) {
        throw FileError("the pattern " + expression, error.what());
    }
}

/// Logs shape the digests of histories. So if some inputs prove to be of other runs, the rest are read again alone.
Gathered gatherOneRun(const Inputs& inputs, const std::vector<std::string>& paths, const RunOptions& options,
                      KnownFiles* known, Progress& progress) {
    checkPattern(options.log.pattern);
    Gathered gathered = gatherAllBut({}, inputs, paths.front(), inputs.warnings, options, known, progress);
    separation::OtherRuns others = separation::findOtherRuns(gathered.witnesses, paths);
    if (others.files.empty()) return gathered;
    gathered = {}; // its history's room is needed
    std::ranges::copy(inputs.warnings, std::back_inserter(others.warnings));
    return gatherAllBut(others.files, inputs, paths.front(), std::move(others.warnings), options, known, progress);
}

/// Those that gave it an input.
std::vector<std::string> pathsOf(const Run& run, const std::vector<std::string>& paths) {
    std::vector<std::string> used;
    std::ranges::copy_if(paths, std::back_inserter(used), [&](const std::string& path) {
        const std::string_view name = path == "-" ? "standard input" : std::string_view(path);
        return std::ranges::any_of(
            run.inputs, [&](const Run::Input& input) { return separation::isWithin(input.source.name, name); });
    });
    return used.empty() ? paths : used;
}

std::string nameOfRun(const std::vector<std::string>& paths) {
    std::error_code ignored;
    std::filesystem::path path = std::filesystem::absolute(paths.front(), ignored).lexically_normal();
    if (!path.has_filename()) path = path.parent_path();
    const std::string name = paths.front() == "-"
                                 ? "standard input"
                                 : printable(hostPathOf(paths.front()) ? paths.front() : path.filename().string());
    return name + (paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "");
}

} // namespace

Gathered gather(const std::vector<std::string>& paths, const RunOptions& options, Progress& progress) {
    return gather(InputFinder(paths, options).find(progress), paths, options, nullptr, progress);
}

Gathered gather(const Inputs& inputs, const std::vector<std::string>& paths, const RunOptions& options,
                KnownFiles* known, Progress& progress) {
    Gathered gathered = gatherOneRun(inputs, paths, options, known, progress);
    Run& run = *gathered.run;
    run.name = nameOfRun(pathsOf(run, paths));
    std::ranges::copy(paths, std::back_inserter(run.inputPaths));
    return gathered;
}

Gathered gather(const std::string& name, const std::vector<Source>& sources, const RunOptions& options,
                Progress& progress) {
    Gathered gathered = gatherOneRun({sources}, {name}, options, nullptr, progress);
    gathered.run->name = name;
    return gathered;
}

} // namespace hw
