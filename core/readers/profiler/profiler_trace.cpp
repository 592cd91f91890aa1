#include "core/readers/profiler/profiler_trace.h"

#include "core/base/pipeline.h"
#include "core/readers/json_text.h"
#include "core/readers/log/log_line.h"
#include "core/readers/profiler/json_cutter.h"
#include "core/readers/profiler/profile.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <simdjson.h>

#include <absl/container/flat_hash_map.h>
#include <atomic>
#include <utility>

namespace hw {
namespace {

using profiler::Profile;
using Element = simdjson::dom::element;
using Field = simdjson::simdjson_result<Element>;

std::string_view textOf(Field field) {
    std::string_view text;
    return field.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

template <class Number> std::optional<Number> numberOf(Field field) {
    Number number{};
    return field.get(number) == simdjson::SUCCESS ? std::optional(number) : std::nullopt;
}

std::optional<double> microsecondsOf(Field field) {
    const std::optional<double> value = numberOf<double>(field);
    return value && *value >= 0 && *value < 1e17 ? value : std::nullopt;
}

std::optional<int> smallIndexOf(Field field) {
    const std::int64_t value = numberOf<std::int64_t>(field).value_or(-1);
    return value >= 0 && value < 1'000'000 ? std::optional(static_cast<int>(value)) : std::nullopt;
}

class TraceReader {
public:
    explicit TraceReader(ByteStream& stream) : m_cutter(stream) {}

    Contents read() {
        Contents contents;
        try {
            if (m_cutter.take('{'))
                while (!m_cutter.take('}')) readEntry();
            else
                readEvents();
        } catch (const Truncated&) {
            parseBatch();
            if (m_profile.devices.empty()) throw Truncated("truncated: the trace ends before its first [memory] event");
            contents.lacksEnd = true;
            contents.warnings.push_back({WarningKind::ProfileCut, {{"count", m_eventCount}}});
        }
        if (m_profile.devices.empty())
            throw BadInput("a profiler trace without [memory] events of a device: record it with profile_memory=True");
        if (m_skipped > 0) contents.warnings.push_back({WarningKind::MalformedEvents, {{"count", m_skipped}}});
        contents.recordings = recordingsOf(std::move(m_profile), contents.warnings);
        return contents;
    }

private:
    std::optional<Element> parse(const std::string& text) {
        Element element;
        if (m_parser.parse(text).get(element) == simdjson::SUCCESS) return element;
        if (m_parser.parse(withNonFiniteQuoted(text)).get(element) == simdjson::SUCCESS) return element;
        return std::nullopt;
    }

    void readEntry() {
        std::string key;
        m_cutter.copyValue(key);
        if (key == R"("traceEvents")") return readEvents();
        std::string text;
        m_cutter.copyValue(text);
        const bool wanted =
            key == R"("deviceProperties")" || key == R"("distributedInfo")" || key == R"("baseTimeNanoseconds")";
        const std::optional<Element> value = wanted ? parse(text) : std::nullopt;
        if (!value) return;
        if (std::int64_t base = 0; value->get(base) == simdjson::SUCCESS && base > 0)
            m_profile.base = Time(base / 1000);
        if (value->is_object()) m_profile.rank = smallIndexOf((*value)["rank"]);
        if (simdjson::dom::array devices; value->get(devices) == simdjson::SUCCESS)
            for (const Element device : devices)
                if (const auto id = smallIndexOf(device["id"]);
                    id && numberOf<std::int64_t>(device["totalGlobalMem"]) > 0)
                    m_profile.capacities[*id] = Bytes(*numberOf<std::int64_t>(device["totalGlobalMem"]));
    }

    void readEvents() {
        if (!m_cutter.take('[')) throw BadInput("traceEvents is not a list");
        constexpr std::size_t batchBytes = std::size_t{1} << 20;
        for (bool guesses = true; !m_cutter.take(']');) {
            if (std::exchange(guesses, false)) {
                readWhileGuessesHold();
                continue;
            }
            m_cutter.copyValue(m_batch);
            m_ends.push_back(m_batch.size());
            m_batch += ',';
            if (m_batch.size() <= batchBytes) continue;
            parseBatch();
            guesses = !m_cutter.isRereading();
        }
        parseBatch();
    }

    /// The fast way. Text that starts with an event and parses as a list ends with one, wherever it was cut.
    void readWhileGuessesHold() {
        struct Piece {
            std::string text;
            simdjson::dom::parser parser;
            simdjson::dom::array events;
            bool valid = false;
        };
        std::string rejected;
        std::atomic<bool> holds = true;
        // Each piece starts with a comma, so a number that is no event goes before it.
        m_cutter.putBack(",");
        runPipeline<Piece>([&](Piece& piece) { return holds && m_cutter.guessObjects(piece.text.assign("[0")); },
                           [](Piece& piece) {
                               piece.text.append("]").reserve(piece.text.size() + simdjson::SIMDJSON_PADDING + 1);
                               piece.valid = piece.parser.parse(piece.text).get(piece.events) == simdjson::SUCCESS;
                           },
                           [&](const Piece& piece) {
                               if (!piece.valid || !holds) {
                                   holds = false;
                                   rejected.append(piece.text, 2, piece.text.size() - 3);
                                   return;
                               }
                               for (const Element event : piece.events) takeEvent(event);
                               m_eventCount += piece.events.size() - 1;
                           });
        m_cutter.putBack(std::move(rejected));
    }

    void parseBatch() {
        if (m_ends.empty()) return;
        m_batch.resize(m_ends.back());
        m_batch += ']';
        m_eventCount += m_ends.size();
        if (simdjson::dom::array events; m_parser.parse(m_batch).get(events) == simdjson::SUCCESS) {
            for (const Element event : events) takeEvent(event);
        } else { // one bad event must not cost the others
            std::size_t start = 1;
            for (const std::size_t end : m_ends) {
                const std::optional<Element> event = parse(m_batch.substr(start, end - start));
                event ? takeEvent(*event) : void(++m_skipped);
                start = end + 1;
            }
        }
        m_batch = "[";
        m_ends.clear();
    }

    void takeEvent(Element event) {
        const std::string_view phase = textOf(event["ph"]);
        if (phase != "X" && phase != "i" && phase != "I") return;
        // With use_python_export, memory events have the phase of scopes.
        if (const std::string_view name = textOf(event["name"]); name == "[memory]" || name == "[OutOfMemory]")
            takeMemory(event, name != "[memory]");
        else if (phase == "X")
            takeScope(event);
    }

    void takeMemory(Element event, bool failed) {
        Field arguments = event["args"];
        if (numberOf<std::int64_t>(arguments["Device Type"]) == 0) return; // the CPU
        const std::optional<int> device = smallIndexOf(arguments["Device Id"]);
        const std::optional<double> time = microsecondsOf(event["ts"]);
        const std::optional<std::int64_t> bytes = numberOf<std::int64_t>(arguments["Bytes"]);
        constexpr int mostDevices = 256;
        if (!device || device >= mostDevices || !time || !bytes || bytes == INT64_MIN) return void(++m_skipped);

        Profile::MemoryEvent memory{.time = *time, .thread = threadOf(event), .failed = failed, .bytes = Bytes(*bytes)};
        if (const auto address = numberOf<std::uint64_t>(arguments["Addr"])) memory.address = Address{*address};
        if (const auto total = numberOf<std::int64_t>(arguments["Total Allocated"]); total >= 0)
            memory.totalAllocated = Bytes(*total);
        memory.totalReserved =
            Bytes(std::max<std::int64_t>(0, numberOf<std::int64_t>(arguments["Total Reserved"]).value_or(0)));
        m_profile.devices[*device].push_back(memory);
    }

    void takeScope(Element event) {
        const std::string_view category = textOf(event["cat"]);
        const bool old = category == "Operator";
        if (!old && category != "cpu_op" && category != "user_annotation" && category != "python_function") return;
        const std::optional<double> start = microsecondsOf(event["ts"]);
        const std::optional<double> duration = microsecondsOf(event["dur"]);
        if (!start || !duration) return void(++m_skipped);

        const std::string_view name = textOf(event["name"]);
        const bool annotation = category == "user_annotation" || (category != "python_function" && contains(name, "#"));
        if (annotation) m_profile.annotations.push_back({boundedName(name), *start, *start + *duration});
        m_profile.scopes.push_back({*start, *start + *duration, threadOf(event), frameOf(name, annotation)});
    }

    /// Steps must have the same stacks, so a number at the end of an annotation is dropped, as is an object's address.
    FrameId frameOf(std::string_view name, bool annotation) {
        if (annotation && !name.empty() && isDigit(name.back()))
            name = name.substr(0, name.find_last_not_of("0123456789#_ ") + 1);
        name = name.substr(0, name.find(" object at 0x"));
        if (const auto known = m_frames.find(absl::string_view(name.data(), name.size())); known != m_frames.end())
            return known->second;
        static const Pattern python = R"(^(.+)\((\d+)\): (.+)$)";
        const auto match = python.find(name);
        const Frame frame =
            match ? Frame{boundedName((*match)[3]), boundedName((*match)[1]), smallNumber((*match)[2]).value_or(0)}
                  : Frame{boundedName(name), "", 0, true};
        return m_frames.emplace(std::string(name), m_profile.stacks->intern(frame)).first->second;
    }

    /// One thread's id may be a number in one event and a string in the next.
    profiler::ThreadId threadOf(Element event) {
        const auto idOf = [](Field field) {
            const std::string_view text = textOf(field);
            return numberOf<std::int64_t>(field).value_or(
                smallNumber(text).value_or(static_cast<int>(std::hash<std::string_view>{}(text))));
        };
        return m_threads
            .try_emplace({idOf(event["pid"]), idOf(event["tid"])}, idAt<profiler::ThreadId>(m_threads.size()))
            .first->second;
    }

    profiler::JsonCutter m_cutter;
    simdjson::dom::parser m_parser;
    std::string m_batch = "[";
    std::vector<std::size_t> m_ends; ///< of the whole events in the batch
    Profile m_profile;
    absl::flat_hash_map<std::string, FrameId> m_frames;
    std::map<std::pair<std::int64_t, std::int64_t>, profiler::ThreadId> m_threads;
    std::size_t m_eventCount = 0;
    std::size_t m_skipped = 0;
};

} // namespace

bool isProfilerTrace(std::string_view head) {
    static const Pattern keys = R"re("(?:traceEvents|deviceProperties)"\s*:\s*\[|^\s*\[\s*\{[^}]*"ph"\s*:)re";
    return startsLikeJson(head) && keys.foundIn(head);
}

Contents readProfilerTrace(ByteStream& stream, const LogOptions& /*options*/) { return TraceReader(stream).read(); }

} // namespace hw
