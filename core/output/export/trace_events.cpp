#include "core/output/export/trace_events.h"

#include <fmt/format.h>

namespace hw::exports {
namespace {

constexpr int traceVersion = 1;

std::string onOneLine(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

} // namespace

TraceEvents::TraceEvents(const Sink& out, const Json& about) : m_out(out) {
    Json other{{"highwater_trace", traceVersion}};
    other.update(about);
    m_out(fmt::format(R"({{"otherData":{},"traceEvents":[)", onOneLine(other)));
}

void TraceEvents::finish() { m_out("\n]}\n"); }

void TraceEvents::beginProcess(const std::string& name) {
    m_process = ++m_ids;
    m_lastValues.clear();
    add("M", Track{m_process}, "process_name", {{"ts", 0}, {"args", {{"name", name}}}});
}

TraceEvents::Track TraceEvents::addTrack(std::string_view name) {
    const Track track{++m_ids};
    add("M", track, "thread_name", {{"ts", 0}, {"args", {{"name", name}}}});
    return track;
}

void TraceEvents::slice(Track track, std::string_view name, Time start, Time end, const Json& details) {
    add("X", track, name, {{"ts", start.count()}, {"dur", (end - start).count()}, {"args", details}});
}

void TraceEvents::instant(Track track, std::string_view name, Time time, const Json& details) {
    add("I", track, name, {{"ts", time.count()}, {"s", "t"}, {"args", details}});
}

void TraceEvents::counter(std::string_view name, std::string_view unit, Time time, std::int64_t value, bool always) {
    const auto last = m_lastValues.find(name);
    if (last == m_lastValues.end())
        m_lastValues.emplace(name, value);
    else if (std::exchange(last->second, value) == value && !always)
        return;
    addLine(fmt::format(R"({{"ph":"C","cat":"memory","pid":{0},"tid":{0},"name":"{1}","ts":{2},"args":{{"{3}":{4}}}}})",
                        m_process, name, time.count(), unit, value));
}

void TraceEvents::add(const char* phase, Track track, std::string_view name, const Json& rest) {
    Json event{{"ph", phase},
               {"cat", *phase == 'M' ? "__metadata" : "memory"},
               {"pid", m_process},
               {"tid", static_cast<int>(track)},
               {"name", name}};
    event.update(rest);
    addLine(onOneLine(event));
}

void TraceEvents::addLine(const std::string& event) {
    m_out(std::exchange(m_empty, false) ? "\n" : ",\n");
    m_out(event);
}

} // namespace hw::exports
