#include "core/analysis/trace/categories.h"
#include "core/analysis/trace/model_calls.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>
#include <set>

namespace hw {
namespace {

/// The innermost line, and the size of its copy.
using Casts = std::set<std::pair<FrameId, Bytes>>;

/// A weight is cast on the line that multiplies by it, before the input is and the product is made.
bool sharesLineWithNext(const History& history, AllocId block) {
    return after(block) != history.blocks().ids().limit && !history.traitsOf(block).path.empty() &&
           history.traitsOf(after(block)).path == history.traitsOf(block).path &&
           !isWorkspaceOfProduct(history, after(block));
}

/// The sizes that copies of the weights would have, and how many there are of each.
std::map<Bytes, std::size_t> halvesAt(const History& history, const Categories& categories, AllocRange call,
                                      Bytes smallest = threshold::smallestMatrix.bytes()) {
    const Allocations& blocks = history.blocks();
    std::map<Bytes, std::size_t> halves;
    for (const AllocId block : AllocRange{{}, call.limit})
        if (categories[block] == Category::Parameters && blocks.freedAt[block] > blocks.allocatedAt[call.first] &&
            blocks.requested[block] * 2 >= smallest)
            ++halves[blocks.requested[block] / 2];
    return halves;
}

/// Activations can have one or two of the copies' sizes by chance, but not most of them. A call that a failure ends has
/// not come to all its weights.
bool showsAutocast(const History& history, AllocRange call, std::size_t found, std::size_t sizes) {
    const bool cutShort = call.limit == history.blocks().ids().limit && !history.events().failures().empty();
    return found >= 2 && (2 * found > sizes || (cutShort && found > 2));
}

Casts castsIn(const History& history, const Categories& categories, AllocRange call) {
    const Allocations& blocks = history.blocks();
    std::map<Bytes, std::size_t> halves = halvesAt(history, categories, call);
    std::map<Bytes, std::vector<FrameId>> candidates;
    for (const AllocId block : call)
        if (halves.contains(blocks.requested[block]) && sharesLineWithNext(history, block) &&
            !history.traitsOf(block).roles.has(FrameRole::Compiled))
            candidates[blocks.requested[block]].push_back(history.traitsOf(block).path.back());
    if (!showsAutocast(history, call, candidates.size(), halves.size())) return {};
    // Where a size comes more often than the weights do, it counts on the lines that cast other weights.
    std::set<FrameId> sure;
    for (const auto& [size, lines] : candidates)
        if (lines.size() <= halves[size]) sure.insert(lines.begin(), lines.end());
    Casts casts;
    for (const auto& [size, lines] : candidates)
        for (const FrameId line : lines)
            if (sure.contains(line)) casts.emplace(line, size);
    return casts;
}

/// Inductor casts a weight whenever it suits, on any line. So each call has as many copies of a size as there are
/// weights, spread over its blocks of that size.
void markCompiledCopies(const History& history, Categories& result, AllocRange call,
                        const std::map<Bytes, std::size_t>& halves) {
    std::map<Bytes, std::vector<AllocId>> candidates;
    for (const AllocId block : call)
        if (history.traitsOf(block).roles.has(FrameRole::Compiled) && halves.contains(history.sizeOf(block)) &&
            !history.isTrial(block))
            candidates[history.sizeOf(block)].push_back(block);
    // A table of embeddings is never cast, and may have the size of an activation that all layers make.
    std::erase_if(candidates, [&](const auto& each) { return halves.at(each.first) <= 2 && each.second.size() > 4; });
    const auto isMatrix = [](const auto& each) { return each.first * 2 >= threshold::smallestMatrix.bytes(); };
    const auto matrices = static_cast<std::size_t>(std::ranges::count_if(candidates, isMatrix));
    if (!showsAutocast(history, call, matrices, static_cast<std::size_t>(std::ranges::count_if(halves, isMatrix))))
        return;
    for (const auto& [size, blocks] : candidates)
        for (std::size_t i = 0, copies = std::min(blocks.size(), halves.at(size)); i < copies; ++i) {
            const AllocId block = blocks[i * blocks.size() / copies];
            result.weightCopies[indexOf(block)] = true;
            result.infer(block, Category::Temporaries);
        }
}

} // namespace

void markReboundParameters(const History& history, Categories& result) {
    const Allocations& blocks = history.blocks();
    // The result of an expression is its last request, and the assignment follows once its temporaries are gone.
    constexpr std::size_t reach = 8;
    for (const AllocId old : blocks.ids()) {
        const EventId freedAt = blocks.freedAt[old];
        if (result[old] != Category::Parameters || freedAt == never || freedAt == startOfRecording) continue;
        const StackId release = history.events().stack[freedAt];
        if (release != emptyStack && release != blocks.stack[old] && history.stacks[release].phase != Phase::Optimizer)
            continue;
        const AllocRange earlier = blocks.madeIn({startOfRecording, freedAt});
        for (std::size_t back = 1; back <= std::min(reach, earlier.size()); ++back) {
            const auto block = idAt<AllocId>(indexOf(earlier.limit) - back);
            if (blocks.requested[block] != blocks.requested[old] || blocks.freedAt[block] <= freedAt ||
                history.phaseOfBlock(block) != Phase::Optimizer)
                continue;
            result.infer(block, Category::Parameters);
            break;
        }
    }
}

void markWeightCopies(const History& history, Categories& result) {
    const AllocRange traced = history.tracedBlocks();
    // The first call may be one without autocast, or one whose start the ring has lost.
    AllocRange ofModel = traced;
    while (!ofModel.empty() && !isOfModelCall(history, ofModel.first)) ofModel.first = after(ofModel.first);
    while (!ofModel.empty() && !isOfModelCall(history, ofModel.last())) ofModel.limit = ofModel.last();
    if (ofModel.empty()) return;
    Casts casts = castsIn(history, result, modelCallOf(history, ofModel.first));
    casts.merge(castsIn(history, result, modelCallOf(history, ofModel.last())));
    std::optional<std::map<Bytes, std::size_t>> halves;
    for (AllocId block = ofModel.first; block < ofModel.limit; block = after(block)) {
        if (!history.traitsOf(block).roles.has(FrameRole::Compiled) || !isOfModelCall(history, block)) continue;
        const AllocRange call = modelCallOf(history, block);
        if (!halves) halves = halvesAt(history, result, call, Bytes());
        markCompiledCopies(history, result, call, *halves);
        block = call.last();
    }
    std::vector<bool> lineCasts(history.recording.stacks->frameIds().size());
    for (const auto& [line, size] : casts) lineCasts[indexOf(line)] = true;
    std::vector<bool> stackCasts(history.recording.stacks->stackIds().size());
    for (const StackId stack : history.recording.stacks->stackIds())
        stackCasts[indexOf(stack)] =
            !history.stacks[stack].path.empty() && lineCasts[indexOf(history.stacks[stack].path.back())];

    for (const AllocId block : casts.empty() ? AllocRange() : traced) {
        if (!stackCasts[indexOf(history.stackOf(block))] ||
            !casts.contains({history.traitsOf(block).path.back(), history.sizeOf(block)}) ||
            !sharesLineWithNext(history, block) ||
            (block != traced.first && result.weightCopies[indexOf(before(block))]))
            continue;
        result.weightCopies[indexOf(block)] = true;
        result.infer(block, Category::Temporaries);
    }
}

const NamedTensor* tensorIn(const History& history, AllocId block) {
    const std::vector<NamedTensor>& tensors = history.recording.tensors;
    const Address address = history.blocks().address[block];
    const auto found = std::ranges::lower_bound(tensors, address, {}, &NamedTensor::address);
    return history.blocks().freedAt[block] == never && found != tensors.end() && found->address == address ? &*found
                                                                                                           : nullptr;
}

} // namespace hw
