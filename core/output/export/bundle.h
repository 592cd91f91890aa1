#pragma once

#include "core/output/json/workspace.h"
#include "core/run/run.h"

namespace hw {

/// One file to hand over, before it is written.
struct Bundle {
    std::string bytes;
    /// Sentences on what it has and lacks.
    std::vector<std::string> contents;
};

/// `opened` has the run's inputs, and the view and notes to carry. Throws FileError or Cancelled.
Bundle bundleOf(const RunPtr& run, const Workspace& opened, bool hideNames, Progress& progress);

bool isBundleFile(const std::string& path);
/// Its run is the bundle itself. Throws FileError.
Workspace workspaceOfBundle(const std::string& path);

} // namespace hw
