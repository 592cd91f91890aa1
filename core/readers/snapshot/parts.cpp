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
    std::vector<Annotation> annotations;
    std::map<std::string_view, std::vector<std::size_t>> open;
    for (const AnnotationEdge& edge : edges) {
        std::vector<std::size_t>& scopes = open[edge.name];
        if (edge.starts) {
            scopes.push_back(annotations.size());
            annotations.push_back({std::string(edge.name), edge.time, std::nullopt});
        } else if (scopes.empty()) {
            annotations.push_back({std::string(edge.name), std::nullopt, edge.time});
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

/// Searches by time need it never to fall, whatever the clock did.
bool makeMonotonic(std::vector<Time>& times) {
    const auto firstKnown = std::ranges::find_if(times, [](Time time) { return time > Time(); });
    if (firstKnown == times.end()) return false;
    Time latest = *firstKnown;
    for (Time& time : times) time = latest = std::max(latest, time);
    return true;
}

void finish(Recording& recording, const Parts& parts) {
    std::ranges::sort(recording.finalSegments, {}, &Segment::address);
    std::ranges::sort(recording.finalBlocks, {}, &LiveBlock::address);
    recording.settings = parts.settings;
    recording.settings.padding = paddingOf(recording.finalBlocks);
    recording.stacks = parts.stacks;
    recording.has.times = makeMonotonic(recording.events.time.values);
    recording.has.stacks =
        std::ranges::any_of(recording.events.stack.values, [](StackId stack) { return stack != emptyStack; }) ||
        std::ranges::any_of(recording.finalBlocks, [](const LiveBlock& block) { return block.stack != emptyStack; });
}

} // namespace

std::vector<Recording> recordingsOf(Parts parts) {
    std::map<int, Recording> devices;
    for (const SegmentPart& segment : parts.segments) addSegment(devices[segment.device], segment);
    for (std::size_t device = 0; device < parts.traces.size(); ++device)
        if (parts.traces[device].recordedCount() > 0)
            devices[static_cast<int>(device)].events = std::move(parts.traces[device]);

    // An annotation names the thread's current device, which need not be the one that it works on.
    const std::vector<Annotation> annotations = pairEdges(parts.annotations);
    std::vector<Recording> recordings;
    for (auto& [device, recording] : devices) {
        recording.device = device;
        finish(recording, parts);
        if (recording.has.times) recording.annotations = annotations;
        recordings.push_back(std::move(recording));
    }
    return recordings;
}

} // namespace hw::snapshot
