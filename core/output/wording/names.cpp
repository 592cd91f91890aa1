#include "core/output/wording/names.h"

#include "core/analysis/changes/rewrites.h"
#include "core/model/format.h"

#include <fmt/core.h>

namespace hw {
namespace {

struct UseName {
    std::string_view key;
    std::string_view label;
};
constexpr std::array<UseName, 13> useNames{{
    {"allocated", "Allocated"},
    {"rounding", "Rounding"},
    {"pending_frees", "Pending frees"},
    {"free_pieces", "Free pieces in segments"},
    {"stranded", "Stranded on other streams or pools"},
    {"graph_pools", "Kept for CUDA graphs"},
    {"free_segments", "Cached whole segments"},
    {"cached", "Cached"},
    {"outside_allocator", "Outside PyTorch"},
    {"other_processes", "Other processes"},
    {"outside_or_other_processes", "Outside PyTorch or other processes"},
    {"free", "Free"},
    {"not_reserved", "Free or outside PyTorch"},
}};

Phrase phraseOfNote(Budget::NoteKind kind) {
    using enum Budget::NoteKind;
    switch (kind) {
    case StartsLate: return {"starts_late", "The recording does not show all that was allocated before it began."};
    case PoolsAsleep:
        return {"pools_asleep", "PyTorch's figures include {size} in an inference engine's private pools. They are "
                                "inferred to be asleep, holding no memory, and are left out."};
    case CountsMoreThanHeld:
        return {"counts_more_than_held",
                "PyTorch counts at least {size} that is not on the GPU, as it does when pools sleep (vLLM's sleep "
                "mode, torch_memory_saver). That is left out, and Allocated includes what lies outside PyTorch."};
    case RestUnknown: return {"rest_unknown", "The message does not say what held the rest of the GPU."};
    case ProcessInferred:
        return {"process_inferred", "Which of the message's processes is this one is inferred from its size."};
    case GpuSizeUnknown:
        return {"gpu_size_unknown", "No input gives the GPU's size, so what lies outside PyTorch is unknown."};
    case CountsMoreThanGpu:
        return {"counts_more_than_gpu", "PyTorch counts {size} more than the GPU has: some pools may be asleep, or the "
                                        "driver may have spilled into the host's memory, as on Windows."};
    }
    return {};
}

} // namespace

std::string describe(const Site& site) {
    return site.inferred ? "gradient of " + describe(site.frame) + ", inferred" : describe(site.frame);
}

std::string perTokenText(const SiteUsage& usage) {
    if (usage.bytesPerToken) return formatBytes(*usage.bytesPerToken);
    return usage.growth == Growth::Constant ? "constant" : usage.growth == Growth::Quadratic ? "quadratic" : "?";
}

std::string_view keyOf(const Budget::Part& part) {
    return part.category ? nameOf(*part.category).key : useNames[static_cast<std::size_t>(part.use)].key;
}

std::string_view labelOf(const Budget::Part& part) {
    return part.category ? nameOf(*part.category).label : useNames[static_cast<std::size_t>(part.use)].label;
}

std::vector<std::string> notesOf(const Budget& budget) {
    std::vector<std::string> notes;
    notes.reserve(budget.notes.size());
    for (const auto& [kind, values] : budget.notes) notes.push_back(fill(phraseOfNote(kind).sentence, values));
    return notes;
}

std::string_view remarkOf(const StepRow& row) {
    if (row.failure != nullptr) return row.failure->kind == FailureKind::Other ? "failed" : "out of memory";
    if (row.nearMiss) return "near miss";
    if (row.outlier) return "outlier";
    if (row.traced == nullptr && !row.peakAllocated && !row.peakReserved) return "";
    if (row.traced == nullptr)
        return row.logged != nullptr && row.logged->peaksSinceStart ? "the peak so far, from the log" : "from the log";
    return row.traced->complete ? "" : "only partly recorded";
}

std::string nameOf(const Change& change) {
    if (change.kind == Change::Kind::AllocatorConf) return "conf=" + change.conf;
    const Rewrite* rewrite = rewriteOf(change.kind);
    if (rewrite == nullptr) return {};
    if (const auto names = rewrite->choices != nullptr ? rewrite->choices() : std::vector<std::string_view>();
        change.amount > 0 && change.amount <= std::ssize(names))
        return std::string(rewrite->name) + "=" + std::string(names[static_cast<std::size_t>(change.amount - 1)]);
    const bool hasAmount = change.amount > 0 && rewrite->amount != Rewrite::Amount::Absent;
    return std::string(rewrite->name) + (hasAmount ? "=" + std::to_string(change.amount) : "");
}

std::string_view describe(StepEvidence evidence) {
    constexpr std::array<std::string_view, 8> phrases{"",
                                                      "step annotations",
                                                      "the optimizer's annotations",
                                                      "the optimizer's frames",
                                                      "the log's timestamps",
                                                      "repetition in the stacks",
                                                      "repetition in the sizes",
                                                      "the marker that was given"};
    return phrases[static_cast<std::size_t>(evidence)];
}

std::string describeNumbering(const DeviceDigest& device) {
    constexpr std::array sources{"counting from 1", "counting from 1 where the trace begins", "the annotations",
                                 "the annotations since they last began anew, and counting back before that",
                                 "the log, matched by "};
    constexpr std::array matches{"the failure",     "the file's name", "the clock",
                                 "the lengths",     "the peaks",       "a step that it skips",
                                 "the annotations", "its first step",  "its last step"};
    const Numbering& numbering = device.numbering;
    if (device.steps.empty()) return {};
    const bool byNameAlone = numbering.matches == std::vector{Numbering::Match::FileName};
    std::string text = byNameAlone ? "" : sources[static_cast<std::size_t>(numbering.source)];
    for (const Numbering::Match& match : numbering.matches)
        text += fmt::format("{}{}", &match == numbering.matches.data() ? "" : ", ",
                            matches[static_cast<std::size_t>(match)]);
    return numbering.offset ? fmt::format("{}, with the offset {:+} that was given", text, *numbering.offset) : text;
}

} // namespace hw
