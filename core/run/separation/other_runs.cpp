#include "core/run/separation/other_runs.h"

#include "core/run/separation/group.h"

#include <filesystem>
#include <ranges>

namespace hw::separation {
namespace {

namespace fs = std::filesystem;

/// The groups in each folder, the deepest folders first.
using Folders = std::map<std::pair<std::ptrdiff_t, fs::path>, std::vector<Group>>;

std::vector<Group>& groupsIn(Folders& folders, const fs::path& folder) {
    return folders[{-std::distance(folder.begin(), folder.end()), folder}];
}

Folders filesByFolder(std::span<const Witness> witnesses, std::span<const std::string> paths) {
    std::map<std::string_view, Group> files;
    std::vector<std::string_view> order;
    for (const Witness& witness : witnesses) {
        const auto path = std::ranges::find_if(paths, [&](const auto& each) { return isWithin(witness.file, each); });
        const Group alone(witness, static_cast<std::size_t>(path - paths.begin()));
        if (const auto [known, isNew] = files.try_emplace(witness.file, alone); isNew)
            order.push_back(witness.file);
        else
            known->second.add(alone);
    }
    Folders folders;
    std::error_code ignored;
    const fs::path here = "/" / fs::current_path(ignored);
    for (const std::string_view file : order)
        groupsIn(folders, (here / file).lexically_normal().parent_path()).push_back(std::move(files.at(file)));
    return folders;
}

/// Files meet their neighbours first, so one that tells little, such as a config, stays with its folder's run.
std::vector<Group> runsAmong(Folders folders) {
    while (true) {
        auto deepest = folders.extract(folders.begin());
        std::vector<Group> groups = joinGroups(std::move(deepest.mapped()));
        if (folders.empty()) return groups;
        std::ranges::move(groups, std::back_inserter(groupsIn(folders, deepest.key().second.parent_path())));
    }
}

/// A folder, if the run is all that is in it; else its main file.
std::pair<std::string, bool> nameOf(const Group& run, std::span<const Witness> witnesses) {
    const std::string& first = run.members().front()->file;
    const auto isFirst = [&](const Witness* member) { return member->file == first; };
    if (std::ranges::all_of(run.members(), isFirst)) return {first, true};
    for (fs::path folder = fs::path(first).parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
        const auto isThere = [name = folder.string()](const std::string& file) { return isWithin(file, name); };
        if (!std::ranges::all_of(run.members(), isThere, &Witness::file)) continue;
        if (std::ranges::count_if(witnesses, isThere, &Witness::file) > std::ssize(run.members())) break;
        return {folder.string(), true};
    }
    return {first, false};
}

Warning warningOf(const Group& run, const Group& kept, std::span<const Witness> witnesses) {
    const auto [name, isWhole] = nameOf(run, witnesses);
    Warning warning{WarningKind::OtherRun, kept.weigh(run).reason};
    std::set<std::string_view> others;
    for (const Witness* member : run.members())
        if (!isWhole && member->file != name) others.insert(member->file);
    std::vector<Value> files;
    std::ranges::transform(others, std::back_inserter(files), Value::path);
    warning.values.add("with", std::move(files));
    warning.values.add("kept", Value::path(nameOf(kept, witnesses).first));
    return aboutFile(name, std::move(warning));
}

} // namespace

bool isWithin(std::string_view file, std::string_view path) {
    return file.starts_with(path) &&
           (file.size() == path.size() || path.ends_with('/') || path.ends_with(':') || file[path.size()] == '/');
}

OtherRuns findOtherRuns(std::span<const Witness> witnesses, std::span<const std::string> paths) {
    if (witnesses.size() < 2) return {};
    const std::vector<Group> runs = runsAmong(filesByFolder(witnesses, paths));
    OtherRuns others;
    for (const Group& run : runs | std::views::drop(1)) {
        for (const Witness* member : run.members()) others.files.insert(member->file);
        others.warnings.push_back(warningOf(run, runs.front(), witnesses));
    }
    return others;
}

} // namespace hw::separation
