#pragma once

#include "core/model/note.h"
#include "core/model/options.h"

#include <map>

namespace hw {

/// What the window shows of its runs.
struct ViewState {
    std::optional<int> rank;
    std::optional<int> device;
    std::optional<StepNumber> step;
    std::optional<EventId> event;
    StepNumber offset = 0; ///< of the second run's steps
    /// Each view's choices and zoom, by name. A name that a release does not know is kept.
    std::map<std::string, std::string, std::less<>> options;

    bool operator==(const ViewState&) const = default;
};

/// The inputs of a run.
struct RunInputs {
    std::vector<std::string> paths;
    bool demo = false;
    RunOptions options;

    [[nodiscard]] bool empty() const { return paths.empty() && !demo; }
    bool operator==(const RunInputs&) const = default;
};

/// The file's format is in docs/formats.md.
struct Workspace {
    RunInputs run;
    RunInputs compared; ///< may be empty
    ViewState view;
    std::vector<Note> notes;
    /// All runs in their order, those two among them, if there are more than those.
    std::vector<RunInputs> listed = {};

    bool operator==(const Workspace&) const = default;
};

/// Those that opening it would connect to.
std::vector<std::string> hostsOf(const Workspace& workspace);

bool isWorkspaceFile(const std::string& path);

/// Both throw FileError. Inputs are stored relative to the file, so that the folder can move. They are stored in full
/// too, for when the file moves alone.
Workspace readWorkspace(const std::string& path);
/// The same, for a workspace that lies within the file at `path`.
Workspace workspaceOfText(const std::string& text, const std::string& path);
std::string textOfWorkspace(const Workspace& workspace, const std::string& path);
void writeWorkspace(const Workspace& workspace, const std::string& path);

} // namespace hw
