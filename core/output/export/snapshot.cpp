#include "core/analysis/trace/memory_state.h"
#include "core/output/export/excerpt_annotations.h"
#include "core/output/export/pickle_writer.h"
#include "core/output/export/writers.h"
#include "core/run/digests/short_paths.h"

#include <fmt/format.h>

namespace hw::exports {
namespace {

/// In the order of Action. PyTorch's "snapshot" changes nothing, as a marker does.
constexpr std::array actionNames{"snapshot",      "alloc",        "free_requested", "free_completed",
                                 "segment_alloc", "segment_free", "segment_map",    "segment_unmap",
                                 "oom",           "oom"};

std::int64_t numberOf(Address address) { return (address - Address{}).count; }

/// A PYTORCH_ALLOC_CONF string that gives these settings. The recorded one is not kept.
std::string confOf(const AllocatorSettings& settings) {
    const AllocatorSettings usual;
    std::vector<std::string> entries;
    const auto add = [&entries](bool differs, std::string_view key, const auto& value) {
        if (differs) entries.push_back(fmt::format("{}:{}", key, value));
    };
    std::vector<std::string> divisions;
    divisions.reserve(settings.roundupDivisions.size());
    for (const int each : settings.roundupDivisions)
        divisions.push_back(fmt::format("{}:{}", 1U << divisions.size(), each));
    add(settings.expandableSegments, "expandable_segments", "True");
    add(settings.maxSplitSize.has_value(), "max_split_size_mb",
        settings.maxSplitSize.value_or(Bytes()).count / mebibyte.count);
    add(settings.largeSegment != usual.largeSegment, "large_segment_size_mb",
        settings.largeSegment.count / mebibyte.count);
    add(settings.maxRounding != settings.largeSegment, "max_non_split_rounding_mb",
        settings.maxRounding.count / mebibyte.count);
    add(settings.collectionThreshold > 0, "garbage_collection_threshold", settings.collectionThreshold);
    add(settings.fraction < 1, "per_process_memory_fraction", settings.fraction);
    add(settings.roundupDivisions != usual.roundupDivisions, "roundup_power2_divisions",
        fmt::format("[{}]", fmt::join(divisions, ",")));
    return fmt::format("{}", fmt::join(entries, ","));
}

/// What `_dump_snapshot` would have written at the end of a stretch, from a ring that holds just its events.
class SnapshotWriter {
public:
    SnapshotWriter(const Job& job, const History& history)
        : m_job(job), m_history(history), m_recording(history.recording), m_pickle(job.out) {
        m_frames.values.resize(m_recording.stacks->frameIds().size());
        m_stacks.values.resize(m_recording.stacks->stackIds().size());
    }

    void write(const Stretch& stretch) {
        std::vector<SegmentMap::Entry> segments = segmentMapAt(m_history, stretch.events.last()).segments;
        std::ranges::sort(segments, {}, [](const SegmentMap::Entry& entry) { return entry.segment.address; });
        std::vector<EventRange> traces(static_cast<std::size_t>(m_recording.device));
        traces.push_back({std::max(stretch.events.first, after(startOfRecording)), stretch.events.limit});
        m_job.progress.expect(static_cast<std::int64_t>(traces.back().size()));

        m_pickle.dict([&] {
            m_pickle.text("segments");
            m_pickle.list(segments, [this](const SegmentMap::Entry& entry) { writeSegment(entry); });
            m_pickle.text("device_traces");
            m_pickle.list(traces, [this](EventRange trace) {
                m_pickle.list(trace, [this](EventId id) { writeEvent(m_recording.events.at(id)); });
            });
            if (m_recording.settings.stated) writeSettings();
            m_pickle.text("external_annotations");
            m_pickle.list(m_job.request.hideNames ? std::vector<AnnotationEdge>() : annotationsOf(m_recording, stretch),
                          [this](const AnnotationEdge& edge) { writeEdge(edge); });
        });
        m_pickle.finish();
    }

private:
    void writeSegment(const SegmentMap::Entry& entry) {
        const Segment& segment = entry.segment;
        Bytes allocated;
        Bytes active;
        Bytes requested;
        for (const SegmentMap::Piece& piece : entry.pieces) {
            if (piece.block == noAllocation) continue;
            if (!piece.pendingFree) allocated += piece.size;
            active += piece.size;
            requested += m_history.blocks().requested[piece.block];
        }
        m_pickle.dict([&] {
            m_pickle.field("device", m_recording.device);
            m_pickle.field("address", numberOf(segment.address));
            m_pickle.field("total_size", segment.size.count);
            m_pickle.field("allocated_size", allocated.count);
            m_pickle.field("active_size", active.count);
            m_pickle.field("requested_size", requested.count);
            m_pickle.field("stream", fmt::underlying(segment.stream));
            m_pickle.field("segment_type", segment.small ? "small" : "large");
            m_pickle.text("segment_pool_id");
            m_pickle.pair(fmt::underlying(segment.pool) >> 16U, fmt::underlying(segment.pool) & 0xFFFFU);
            m_pickle.text("is_expandable");
            m_pickle.boolean(segment.expandable);
            writeFrames(emptyStack);
            m_pickle.text("blocks");
            m_pickle.list(entry.pieces, [&](const SegmentMap::Piece& piece) { writeBlock(segment, piece); });
        });
    }

    void writeBlock(const Segment& segment, const SegmentMap::Piece& piece) {
        const bool free = piece.block == noAllocation;
        m_pickle.dict([&] {
            m_pickle.field("address", numberOf(segment.address + piece.offset));
            m_pickle.field("size", piece.size.count);
            m_pickle.field("requested_size", free ? 0 : m_history.blocks().requested[piece.block].count);
            m_pickle.field("state", free ? "inactive" : piece.pendingFree ? "active_pending_free" : "active_allocated");
            writeFrames(free ? emptyStack : m_history.blocks().stack[piece.block]);
        });
    }

    void writeEvent(const Event& event) {
        m_job.progress.advance(1);
        m_pickle.dict([&] {
            m_pickle.field("action", actionNames.at(static_cast<std::size_t>(event.action)));
            m_pickle.field(event.action >= Action::OutOfMemory ? "device_free" : "addr", numberOf(event.address));
            m_pickle.field("size", event.size.count);
            m_pickle.field("stream", fmt::underlying(event.stream));
            if (m_recording.has.times) m_pickle.field("time_us", event.time.count());
            // A marker's frames may be an annotation's edge, which is written with the others.
            writeFrames(event.action == Action::Marker ? emptyStack : event.stack);
        });
    }

    /// Equal stacks are one list, which is what makes the file small.
    void writeFrames(StackId stack) {
        const auto writeFrame = [this](FrameId id) {
            const auto fill = [&] {
                const Frame& frame = m_recording.stacks->frame(id);
                m_pickle.field("name", frame.function);
                m_pickle.field("filename", m_job.request.hideNames ? shortPathOf(frame) : frame.file);
                m_pickle.field("line", frame.line);
            };
            m_pickle.dict(fill, &m_frames[id]);
        };
        m_pickle.text("frames");
        m_pickle.list(m_recording.stacks->frames(stack), writeFrame, &m_stacks[stack]);
    }

    void writeSettings() {
        const AllocatorSettings& settings = m_recording.settings;
        m_pickle.text("allocator_settings");
        m_pickle.dict([&] {
            m_pickle.field("PYTORCH_CUDA_ALLOC_CONF", confOf(settings));
            m_pickle.field("max_split_size", settings.maxSplitSize.value_or(Bytes(-1)).count);
            m_pickle.text("garbage_collection_threshold");
            m_pickle.real(settings.collectionThreshold);
            m_pickle.text("expandable_segments");
            m_pickle.boolean(settings.expandableSegments);
            m_pickle.text("roundup_power2_divisions");
            m_pickle.dict([&] {
                for (std::size_t i = 0; i < settings.roundupDivisions.size(); ++i)
                    m_pickle.field(std::to_string(1U << i), settings.roundupDivisions[i]);
            });
        });
    }

    void writeEdge(const AnnotationEdge& edge) {
        m_pickle.dict([&] {
            m_pickle.field("stage", edge.starts ? "START" : "END");
            m_pickle.field("name", edge.name);
            m_pickle.field("device", m_recording.device);
            m_pickle.field("time_us", edge.time.count());
        });
    }

    const Job& m_job;
    const History& m_history;
    const Recording& m_recording;
    PickleWriter m_pickle;
    Column<FrameId, std::optional<PickleWriter::Slot>> m_frames;
    Column<StackId, std::optional<PickleWriter::Slot>> m_stacks;
};

} // namespace

Exported writeSnapshot(const Job& job) {
    const Scope scope = scopesOf(job.run, job.request).front();
    const Instant focus = instantOf(scope, job.request);
    const HistoryPtr history = job.historyAt(focus);
    const Recording& recording = history->recording;
    if (!recording.has.segments) throw BadInput("a profile has no segments, so it cannot become a snapshot");
    const Stretch& stretch = *std::ranges::find(scope.stretches, focus.moment.recording, &Stretch::recording);
    SnapshotWriter(job, *history).write(stretch);

    Exported result{describeScopes(std::array{Scope{scope.device, {stretch}}}), {}};
    if (scope.stretches.size() > 1)
        result.warnings.emplace_back("these steps lie in several recordings, and a snapshot holds one: the one with "
                                     "the failure, or else the peak, was written");
    if (!recording.has.end)
        result.warnings.emplace_back("the trace was cut off, so the excerpt lacks what was allocated before it began");
    if (!recording.has.times && !stretch.steps.empty())
        result.warnings.emplace_back("the trace has no times, so the excerpt cannot keep its steps' numbers");
    return result;
}

} // namespace hw::exports
