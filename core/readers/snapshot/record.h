#pragma once

#include "core/readers/pickle/value.h"

#include <array>
#include <string_view>
#include <vector>

namespace hw::snapshot {

/// The keys of a snapshot's dicts that are read. All others are skipped.
enum class Key : std::uint8_t {
    Action,
    Addr,
    Size,
    Stream,
    TimeUs,
    DeviceFree,
    Frames,
    Name,
    Filename,
    Line,
    Device,
    Address,
    TotalSize,
    SegmentType,
    SegmentPoolId,
    IsExpandable,
    Blocks,
    RequestedSize,
    State,
    History,
    RealSize,
    Stage,
    Segments,
    DeviceTraces,
    AllocatorSettings,
    ExternalAnnotations,
    MaxSplitSize,
    ExpandableSegments,
    RoundupDivisions,
    CudaAllocConf,
    AllocConf,
    UserMetadata,
    PoolId,
    ForwardFrames,
    FxOriginalTrace,
    // What Highwater's recorder adds.
    Highwater,
    Version,
    Tensors,
    Modules,
    Kind,
    TensorBytes,
    Shape,
    Dtype,
    Trainable,
    Class,
    HighwaterFacts,
    Passes,
    StartUs,
    EndUs,
    Gradients,
    Training,
    SequenceFirst,
    Inputs,
    OtherInputs,
    Optimizers,
    Lines,
    File,
    Source,
    Unknown,
};

constexpr std::array<std::string_view, static_cast<std::size_t>(Key::Unknown)> keyNames{"action",
                                                                                        "addr",
                                                                                        "size",
                                                                                        "stream",
                                                                                        "time_us",
                                                                                        "device_free",
                                                                                        "frames",
                                                                                        "name",
                                                                                        "filename",
                                                                                        "line",
                                                                                        "device",
                                                                                        "address",
                                                                                        "total_size",
                                                                                        "segment_type",
                                                                                        "segment_pool_id",
                                                                                        "is_expandable",
                                                                                        "blocks",
                                                                                        "requested_size",
                                                                                        "state",
                                                                                        "history",
                                                                                        "real_size",
                                                                                        "stage",
                                                                                        "segments",
                                                                                        "device_traces",
                                                                                        "allocator_settings",
                                                                                        "external_annotations",
                                                                                        "max_split_size",
                                                                                        "expandable_segments",
                                                                                        "roundup_power2_divisions",
                                                                                        "PYTORCH_CUDA_ALLOC_CONF",
                                                                                        "PYTORCH_ALLOC_CONF",
                                                                                        "user_metadata",
                                                                                        "pool_id",
                                                                                        "forward_frames",
                                                                                        "fx_original_trace",
                                                                                        "highwater",
                                                                                        "version",
                                                                                        "tensors",
                                                                                        "modules",
                                                                                        "kind",
                                                                                        "bytes",
                                                                                        "shape",
                                                                                        "dtype",
                                                                                        "trainable",
                                                                                        "class",
                                                                                        "highwater_facts",
                                                                                        "passes",
                                                                                        "start_us",
                                                                                        "end_us",
                                                                                        "gradients",
                                                                                        "training",
                                                                                        "sequence_first",
                                                                                        "inputs",
                                                                                        "other_inputs",
                                                                                        "optimizers",
                                                                                        "lines",
                                                                                        "file",
                                                                                        "source"};

/// A dict, reduced to the known keys.
class Record {
public:
    [[nodiscard]] bool has(Key key) const { return (m_present & bit(key)) != 0; }
    /// Opaque if absent.
    pickle::Value operator[](Key key) const {
        return has(key) ? m_values[static_cast<std::size_t>(key)] : pickle::Value();
    }
    void set(Key key, pickle::Value value) {
        m_present |= bit(key);
        m_values[static_cast<std::size_t>(key)] = value;
    }
    void clear() {
        m_present = 0;
        numbered.clear();
    }

    /// Entries whose key is a number in quotes, as in the table of roundup divisions.
    std::vector<std::pair<std::uint32_t, pickle::Value>> numbered;

private:
    static constexpr std::uint64_t bit(Key key) { return std::uint64_t{1} << static_cast<unsigned>(key); }
    static_assert(keyNames.size() <= 64);

    std::uint64_t m_present = 0;
    std::array<pickle::Value, keyNames.size()> m_values;
};

} // namespace hw::snapshot
