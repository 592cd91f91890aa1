#pragma once

#include "core/output/export/scope.h"

namespace hw::exports {

struct AnnotationEdge {
    std::string name;
    Time time{};
    bool starts = false;
};

/// In order of time: the edges of the recording's scopes that reach into the stretch, and of a scope for each step.
/// These take the place of any that the script made, so that the excerpt has the run's steps without the log.
std::vector<AnnotationEdge> annotationsOf(const Recording& recording, const Stretch& stretch);

} // namespace hw::exports
