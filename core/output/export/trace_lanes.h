#pragma once

#include "core/model/recording.h"
#include "core/output/export/trace_events.h"

namespace hw::exports {

/// The tracks of a device's annotations. Scopes name no thread, so they may cross: each goes to the first track in
/// which it nests.
class AnnotationLanes {
public:
    /// Clips the scopes to these times, which must not be before those of an earlier call.
    void add(TraceEvents& trace, std::span<const Annotation> scopes, Time from, Time until);

private:
    struct Lane {
        TraceEvents::Track track;
        std::vector<Time> openUntil;
    };
    std::vector<Lane> m_lanes;
};

} // namespace hw::exports
