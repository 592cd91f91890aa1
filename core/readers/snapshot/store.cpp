#include "core/readers/snapshot/store.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/model/allocator_conf.h"
#include "core/text/text.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <climits>
#include <utility>

namespace hw::snapshot {
namespace {

constexpr std::array<std::pair<std::string_view, Action>, 11> actionNames{{
    {"alloc", Action::Alloc},
    {"free_requested", Action::FreeRequested},
    {"free_completed", Action::FreeCompleted},
    {"segment_alloc", Action::SegmentAlloc},
    {"segment_free", Action::SegmentFree},
    {"segment_map", Action::SegmentMap},
    {"segment_unmap", Action::SegmentUnmap},
    {"oom", Action::OutOfMemory},
    {"snapshot", Action::Marker},
    {"user_defined", Action::Marker},
    {"annotate", Action::Marker},
}};

constexpr std::size_t mostDevices = 256;
constexpr std::size_t mostTraces = 4096;
constexpr unsigned rowBits = 32; ///< an event's value holds its trace above its row

template <class T> Value keep(std::vector<T>& table, Value::Kind kind, T row) {
    table.push_back(std::move(row));
    return {kind, table.size() - 1};
}

} // namespace

Value Store::intern(std::string_view text) {
    text = text.substr(0, limits::nameBytes);
    if (const auto known = m_textIndexes.find(text); known != m_textIndexes.end())
        return {Value::Kind::String, known->second};

    Meaning& entry = m_meanings.emplace_back();
    entry.key = static_cast<Key>(std::ranges::find(keyNames, text) - keyNames.begin());
    for (const auto& [name, action] : actionNames)
        if (name == text) entry.action = action;
    std::from_chars(text.data(), text.data() + text.size(), entry.number);
    m_textIndexes.emplace(m_texts.emplace_back(text), m_meanings.size() - 1);
    return {Value::Kind::String, m_texts.size() - 1};
}

void Store::setField(Record& record, Value key, Value value) const {
    if (!key.is(Value::Kind::String)) return;
    const Meaning& text = m_meanings[key.payload()];
    if (text.key != Key::Unknown)
        record.set(text.key, value);
    else if (std::has_single_bit(text.number) && record.numbered.size() < AllocatorSettings().roundupDivisions.size())
        record.numbered.emplace_back(text.number, value);
}

std::string_view Store::textOf(Value value) const {
    return value.is(Value::Kind::String) ? m_texts[value.payload()] : std::string_view();
}

Bytes Store::sizeOf(Value value) const {
    const std::int64_t size = m_numbers.integerOf(value).value_or(value.is(Value::Kind::String) ? -1 : 0);
    if (size < 0) throw BadInput("damaged snapshot: a size is negative, or is text");
    return Bytes(size);
}

Address Store::addressOf(Value value) const { return static_cast<Address>(m_numbers.integerOf(value).value_or(0)); }

Time Store::timeOf(Value value) const {
    return Time(value.is(Value::Kind::Int) ? std::max<std::int64_t>(0, value.signedPayload()) : 0);
}

std::optional<Action> Store::actionOf(Value name) const {
    return name.is(Value::Kind::String) ? m_meanings[name.payload()].action : std::nullopt;
}

StreamId Store::otherStream(std::int64_t handle) {
    if (m_streams.size() > UINT16_MAX) throw BadInput("damaged snapshot: too many streams");
    return m_streams.try_emplace(handle, idAt<StreamId>(m_streams.size())).first->second;
}

std::span<const Value> Store::itemsOf(Value list) const {
    return list.is(listKind) ? m_lists[list.payload()] : std::span<const Value>();
}

/// A list is used up, so that many references to one cannot multiply the data.
std::vector<Value> Store::takeItems(Value list) {
    return list.is(listKind) ? std::exchange(m_lists[list.payload()], {}) : std::vector<Value>();
}

const Record& Store::recordOf(Value value) const {
    static const Record nothing{};
    return value.is(recordKind) ? m_records[value.payload()] : nothing;
}

Value Store::addEvent(List& list, const Record& record) {
    const std::optional<Action> action = actionOf(record[Key::Action]);
    if (!action) ++m_skipped;
    const Value added =
        addEvent(list, Event{.action = action.value_or(Action::Marker),
                             .address = addressOf(record[action == Action::OutOfMemory ? Key::DeviceFree : Key::Addr]),
                             .size = sizeOf(record[Key::Size]),
                             .time = timeOf(record[Key::TimeUs]),
                             .stack = stackOf(record[Key::Frames]),
                             .stream = streamOf(record[Key::Stream])});
    m_traces[*list.trace].addNote(noteOf(record));
    return added;
}

Value Store::nextEventOf(List& list) {
    if (!list.trace) {
        if (m_traces.size() == mostTraces) throw BadInput("damaged snapshot: too many traces");
        list.trace = m_traces.size();
        m_traces.emplace_back();
    }
    return {eventKind, *list.trace << rowBits | m_traces[*list.trace].ids().size()};
}

void Store::addEvents(List& list, std::span<const Event> events) {
    Events& trace = m_traces[*list.trace];
    if (trace.recordedCount() + events.size() > limits::events) throw BadInput("over a billion events on one device");
    trace.add(events);
}

Value Store::addEvent(List& list, const Event& event) {
    const Value added = nextEventOf(list);
    addEvents(list, {&event, 1});
    return added;
}

void Store::add(List& list, Value item) {
    if (item.is(frameKind))
        list.frames.push_back(idAt<FrameId>(item.payload()));
    else if (item.is(eventKind))
        addEvent(list, m_traces[item.payload() >> rowBits].at(idAt<EventId>(item.payload() & UINT32_MAX)));
    else
        list.values.push_back(item);
}

Value Store::finish(const List& list) {
    if (list.trace) {
        m_skipped += list.values.size() + list.frames.size();
        return {traceKind, *list.trace};
    }
    if (list.frames.size() > limits::stackFrames) throw BadInput("damaged snapshot: a stack is too deep");
    if (!m_originals.empty() && !list.frames.empty()) {
        std::vector<FrameId> frames;
        for (const FrameId frame : list.frames) {
            if (const auto original = m_originals.find(frame);
                original != m_originals.end() && frames.size() < limits::stackFrames)
                frames.insert(frames.end(), original->second.begin(), original->second.end());
            frames.push_back(frame);
        }
        return {stackKind, indexOf(m_stacks->intern(frames))};
    }
    if (!list.frames.empty() || list.values.empty()) return {stackKind, indexOf(m_stacks->intern(list.frames))};
    return keep(m_lists, listKind, list.values);
}

Value Store::finish(const Record& record) {
    if (record.has(Key::Filename)) return finishFrame(record);
    if (record.has(Key::State) && record.has(Key::Size)) return finishBlock(record);
    if (record.has(Key::Blocks) && record.has(Key::TotalSize)) return finishSegment(record);
    if (record.has(Key::Kind) && record.has(Key::Dtype)) return finishTensor(record);
    if (record.has(Key::Stage))
        return keep(m_annotations, annotationKind,
                    {textOf(record[Key::Name]), timeOf(record[Key::TimeUs]), textOf(record[Key::Stage]) == "START"});
    constexpr std::array keptKeys{
        Key::Segments, Key::DeviceTraces, Key::RealSize, Key::MaxSplitSize, Key::ExpandableSegments,
        Key::Tensors,  Key::Class,        Key::Passes,   Key::StartUs,      Key::Shape,
        Key::File};
    if (!record.numbered.empty() || std::ranges::any_of(keptKeys, [&](Key key) { return record.has(key); }))
        return keep(m_records, recordKind, record);
    return {};
}

Value Store::finishFrame(const Record& record) {
    const std::int64_t line = m_numbers.integerOf(record[Key::Line]).value_or(0);
    const auto idOf = [](Value text) { return text.is(Value::Kind::String) ? text.payload() : UINT64_MAX; };
    const auto [entry, added] = m_framesByFields.try_emplace(
        {idOf(record[Key::Name]), idOf(record[Key::Filename]), line > 0 && line <= INT_MAX ? line : 0});
    if (added)
        entry->second =
            m_stacks->intern(Frame{printable(textOf(record[Key::Name])), printable(textOf(record[Key::Filename])),
                                   static_cast<int>(std::get<2>(entry->first))});
    if (record.has(Key::FxOriginalTrace) && !m_originals.contains(entry->second))
        addTraceback(textOf(record[Key::FxOriginalTrace]), m_originals[entry->second]);
    return {frameKind, indexOf(entry->second)};
}

Value Store::finishBlock(const Record& record) {
    const std::string_view state = textOf(record[Key::State]);
    LiveBlock block{.address = addressOf(record[Key::Address]),
                    .size = sizeOf(record[Key::Size]),
                    .requested = sizeOf(record[record.has(Key::RequestedSize) ? Key::RequestedSize : Key::Size]),
                    .pendingFree = state != "active_allocated",
                    .stack = stackOf(record[Key::Frames])};
    if (const std::span<const Value> history = itemsOf(record[Key::History]); !history.empty()) { // PyTorch 2.0
        const Record& entry = recordOf(history.front());
        if (entry.has(Key::RealSize)) block.requested = sizeOf(entry[Key::RealSize]);
        block.stack = stackOf(entry[Key::Frames]);
    }
    return keep(m_blocks, blockKind, {block, record.has(Key::Address), state.starts_with("active")});
}

Value Store::finishSegment(const Record& record) {
    const auto isSet = [this](Value value) { return m_numbers.integerOf(value).value_or(0) != 0; };
    const std::int64_t device =
        m_numbers.integerOf(record[Key::Device]).value_or(record.has(Key::Device) ? INT64_MAX : 0);
    if (device < 0) return {}; // pinned host memory
    if (std::cmp_greater_equal(device, mostDevices))
        throw BadInput("damaged snapshot: a segment has no valid device number");

    SegmentPart part{.segment = {.address = addressOf(record[Key::Address]),
                                 .size = sizeOf(record[Key::TotalSize]),
                                 .stream = streamOf(record[Key::Stream]),
                                 .small = textOf(record[Key::SegmentType]) == "small",
                                 .expandable = isSet(record[Key::IsExpandable]),

                                 .pool = poolOf(record[Key::SegmentPoolId])},
                     .device = static_cast<int>(device),
                     .blocks = {}};
    for (const Value block : takeItems(record[Key::Blocks]))
        if (block.is(blockKind))
            part.blocks.push_back(m_blocks[block.payload()]);
        else
            ++m_skipped;
    return keep(m_segments, segmentKind, std::move(part));
}

AllocatorSettings Store::settingsOf(const Record& record, std::vector<std::string>& unknown) const {
    // The string has what no key has. Where they differ, the keys say what was in force.
    AllocatorSettings settings;
    try {
        settings = parseAllocatorConf(textOf(record[record.has(Key::AllocConf) ? Key::AllocConf : Key::CudaAllocConf]),
                                      &unknown);
    } catch (const BadInput& error) {
        unknown.push_back(boundedName(error.what()));
    }
    if (const std::int64_t limit = m_numbers.integerOf(record[Key::MaxSplitSize]).value_or(-1); limit > 0)
        settings.maxSplitSize = Bytes(limit);
    settings.expandableSegments = m_numbers.integerOf(record[Key::ExpandableSegments]).value_or(0) != 0;
    for (const auto& [mebibytes, value] : recordOf(record[Key::RoundupDivisions]).numbered) {
        const auto interval = static_cast<std::size_t>(std::countr_zero(mebibytes));
        const std::int64_t divisions = m_numbers.integerOf(value).value_or(0);
        if (interval < settings.roundupDivisions.size() && divisions > 0 && divisions <= INT_MAX)
            settings.roundupDivisions[interval] = static_cast<int>(divisions);
    }
    return settings;
}

Parts Store::takeParts(Value root, Cut cut) {
    const Record& top = recordOf(root);
    const bool bareList = !itemsOf(root).empty() && itemsOf(root).front().is(segmentKind);
    const bool hasSegments = !itemsOf(bareList ? root : top[Key::Segments]).empty();
    if (cut == Cut::InSegments && !hasSegments)
        throw Truncated("truncated: the file ends before a first segment is whole");
    if (!bareList && !top.has(Key::Segments)) throw BadInput("not a memory snapshot: it has no list of segments");

    Parts parts;
    parts.cut = cut;
    for (const Value segment : takeItems(bareList ? root : top[Key::Segments]))
        if (segment.is(segmentKind) && m_segments[segment.payload()].segment.size > Bytes())
            parts.segments.push_back(std::exchange(m_segments[segment.payload()], {}));
        else
            ++m_skipped;
    if (parts.segments.empty() && m_skipped > 0 && m_traces.empty())
        throw BadInput("not a memory snapshot: its segments have no sizes or blocks");

    const std::vector<Value> traces = takeItems(top[Key::DeviceTraces]);
    if (traces.size() > mostDevices) throw BadInput("damaged snapshot: too many devices");
    for (const Value trace : traces) {
        parts.traces.push_back(trace.is(traceKind) ? std::exchange(m_traces[trace.payload()], {}) : Events());
        m_skipped += takeItems(trace).size();
    }
    for (const Value edge : takeItems(top[Key::ExternalAnnotations]))
        if (edge.is(annotationKind)) parts.annotations.push_back(m_annotations[edge.payload()]);
    parts.settings = settingsOf(recordOf(top[Key::AllocatorSettings]), parts.unknownSettings);
    parts.settings.stated = top.has(Key::AllocatorSettings);
    takeNames(recordOf(top[Key::Highwater]), parts);
    parts.stated = takeFacts(recordOf(top[Key::HighwaterFacts]));
    parts.stacks = m_stacks;
    parts.skippedEntries = m_skipped;
    return parts;
}

} // namespace hw::snapshot
