#include "core/readers/snapshot/parts.h"

#include <algorithm>

namespace hw::snapshot {
namespace {

void addSegment(Recording& recording, const SegmentPart& part) {
    recording.finalSegments.push_back(part.segment);
    Address next = part.segment.address;
    for (BlockPart each : part.blocks) {
        if (!each.hasAddress) each.block.address = next;
        next = each.block.address + each.block.size;
        if (each.inUse) recording.finalBlocks.push_back(each.block);
    }
}

/// Scopes nest and name no thread, so an end closes the latest open scope of its name.
std::vector<Annotation> pairEdges(const std::vector<AnnotationEdge>& edges) {
    constexpr std::size_t longestName = 128;
    std::vector<Annotation> annotations;
    std::map<std::string_view, std::vector<std::size_t>> open;
    for (const AnnotationEdge& edge : edges) {
        std::vector<std::size_t>& scopes = open[edge.name];
        if (edge.starts) {
            scopes.push_back(annotations.size());
            annotations.push_back({std::string(edge.name.substr(0, longestName)), edge.time, std::nullopt});
        } else if (scopes.empty()) {
            annotations.push_back({std::string(edge.name.substr(0, longestName)), std::nullopt, edge.time});
        } else {
            annotations[scopes.back()].end = edge.time;
            scopes.pop_back();
        }
    }
    return annotations;
}

/// torch_npu pads each request, which shows where a multiple of 512 got a block that is 512 larger.
Bytes paddingOf(const std::vector<LiveBlock>& blocks) {
    constexpr Bytes granule{512};
    bool padded = false;
    for (const LiveBlock& block : blocks) {
        if (block.requested.count % granule.count != 0) continue;
        if (block.size == block.requested) return {};
        padded = padded || (block.requested < mebibyte && block.size == block.requested + granule);
    }
    return padded ? Bytes(32) : Bytes();
}

/// Events before the first that has a time get that time. Returns whether any has one.
bool fillFirstTimes(Events& events) {
    const EventId firstKnown = events.firstFrom(Time(1));
    if (firstKnown == events.ids().limit) return false;
    if (events.time[startOfRecording] > Time()) return true;
    PackedColumn<EventId, Time> times;
    times.add(events.ids().size(),
              [&](std::size_t row) { return events.time[std::max(idAt<EventId>(row), firstKnown)]; });
    events.time = std::move(times);
    return true;
}

bool hasStacks(const Recording& recording) {
    for (const EventId id : recording.events.ids())
        if (recording.events.stack[id] != emptyStack) return true;
    return std::ranges::any_of(recording.finalBlocks, [](const LiveBlock& block) { return block.stack != emptyStack; });
}

void finish(Recording& recording, const Parts& parts) {
    std::ranges::sort(recording.finalSegments, {}, &Segment::address);
    std::ranges::sort(recording.finalBlocks, {}, &LiveBlock::address);
    recording.settings = parts.settings;
    recording.settings.padding = paddingOf(recording.finalBlocks);
    recording.stacks = parts.stacks;
    for (const TensorPart& part : parts.tensors)
        if (part.device == recording.device && !recording.finalBlocks.empty()) recording.tensors.push_back(part.tensor);
    std::ranges::stable_sort(recording.tensors, {}, &NamedTensor::address);
    recording.layerClass = parts.layerClass;
    recording.stated = parts.stated;
    recording.has.times = fillFirstTimes(recording.events);
    recording.has.stacks = hasStacks(recording);
}

/// Builds of mid-2024 write an annotation's edge as an event, whose one frame holds the stage and the name.
void addEdgesFromEvents(const Events& events, const Stacks& stacks, std::vector<AnnotationEdge>& edges) {
    for (const EventId id : events.rareIn(events.ids())) {
        if (events.action[id] != Action::Marker || stacks.frames(events.stack[id]).empty()) continue;
        const Frame& frame = stacks.frame(stacks.frames(events.stack[id]).front());
        if (frame.function == "START" || frame.function == "END")
            edges.push_back({frame.file, events.time[id], frame.function == "START"});
    }
}

/// With skip_actions, a history may hold allocations alone, which would all seem to stay. Reused addresses show that.
bool lacksFrees(const Events& events) {
    const auto isFree = [](Action action) {
        return action == Action::FreeRequested || action == Action::FreeCompleted;
    };
    if (std::ranges::any_of(events.action.values, isFree)) return false;
    std::vector<Address> addresses;
    for (const EventId id : events.ids())
        if (events.action[id] == Action::Alloc && events.address[id] != Address{})
            addresses.push_back(events.address[id]);
    std::ranges::sort(addresses);
    return std::ranges::adjacent_find(addresses) != addresses.end();
}

Warning warningOfCut(Cut cut, const Recording* cutTrace) {
    using enum WarningKind;
    if (cutTrace != nullptr)
        return {TraceCut, {{"count", cutTrace->events.recordedCount()}, {"device", cutTrace->device}}};
    return {cut == Cut::InSegments ? SegmentsCut : cut == Cut::AfterTraces ? SettingsCut : HistoryCut, {}};
}

} // namespace

Contents contentsOf(Parts parts) {
    Contents contents;
    std::map<int, Recording> devices;
    std::optional<Recording> cutTrace;
    for (const SegmentPart& segment : parts.segments) addSegment(devices[segment.device], segment);
    for (std::size_t device = 0; device < parts.traces.size(); ++device) {
        if (parts.traces[device].recordedCount() == 0) continue;
        if (lacksFrees(parts.traces[device])) {
            contents.warnings = {{WarningKind::NoFreesRecorded, {}}};
            continue;
        }
        addEdgesFromEvents(parts.traces[device], *parts.stacks, parts.annotations);
        const bool isCut = parts.cut == Cut::InTraces && device + 1 == parts.traces.size();
        Recording& recording = isCut ? cutTrace.emplace() : devices[static_cast<int>(device)];
        recording.device = static_cast<int>(device);
        recording.events = std::move(parts.traces[device]);
    }

    if (parts.cut != Cut::None) contents.warnings.push_back(warningOfCut(parts.cut, cutTrace ? &*cutTrace : nullptr));
    if (cutTrace) contents.recordings.push_back(std::move(*cutTrace));
    for (auto& [device, recording] : devices) {
        recording.device = device;
        contents.recordings.push_back(std::move(recording));
    }
    // An annotation names the thread's current device, which need not be the one that it works on, so all get them.
    const auto annotations = std::make_shared<const std::vector<Annotation>>(pairEdges(parts.annotations));
    for (Recording& recording : contents.recordings) {
        finish(recording, parts);
        if (recording.has.times) recording.annotations = annotations;
    }
    if (cutTrace) contents.recordings.front().has.end = false;
    contents.lacksEnd = parts.cut != Cut::None && parts.cut != Cut::AfterTraces;

    for (const std::string& setting : parts.unknownSettings)
        contents.warnings.push_back({WarningKind::UnknownAllocatorSetting, {{"setting", hw::Value::term(setting)}}});
    if (parts.skippedEntries > 0)
        contents.warnings.push_back({WarningKind::UnknownRecords, {{"count", parts.skippedEntries}}});
    if (contents.recordings.empty()) contents.warnings.push_back({WarningKind::EmptySnapshot, {}});
    return contents;
}

} // namespace hw::snapshot
