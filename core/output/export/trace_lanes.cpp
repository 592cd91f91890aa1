#include "core/output/export/trace_lanes.h"

namespace hw::exports {

void AnnotationLanes::add(TraceEvents& trace, std::span<const Annotation> scopes, Time from, Time until) {
    struct Span {
        Time start;
        Time end;
        std::string_view name;
    };
    std::vector<Span> spans;
    for (const Annotation& scope : scopes) {
        const Span span{std::max(from, scope.start.value_or(from)), std::min(until, scope.end.value_or(until)),
                        scope.name};
        if (span.start <= span.end) spans.push_back(span);
    }
    std::ranges::stable_sort(spans, {}, [](const Span& span) { return std::pair(span.start, -span.end); });
    constexpr std::size_t mostLanes = 16;
    for (const Span& span : spans) {
        auto lane = std::ranges::find_if(m_lanes, [&span](Lane& each) {
            while (!each.openUntil.empty() && each.openUntil.back() <= span.start) each.openUntil.pop_back();
            return each.openUntil.empty() || span.end <= each.openUntil.back();
        });
        if (lane == m_lanes.end() && m_lanes.size() == mostLanes) continue;
        if (lane == m_lanes.end()) lane = m_lanes.insert(lane, {trace.addTrack("Annotations"), {}});
        lane->openUntil.push_back(span.end);
        trace.slice(lane->track, span.name, span.start, span.end);
    }
}

} // namespace hw::exports
