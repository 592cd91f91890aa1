#include "core/analysis/model/model_summary.h"
#include "core/analysis/trace/model_calls.h"

#include <algorithm>

namespace hw {
namespace {

struct CallNode {
    FrameId frame{};
    Bytes saved;
    std::map<ModelPart, Bytes> parts;
    std::set<std::int64_t> layers; ///< 0 stands for outside them
    std::vector<CallNode> callees; ///< in the order of their first call

    CallNode& calleeAt(FrameId line) {
        const auto found = std::ranges::find(callees, line, &CallNode::frame);
        return found != callees.end() ? *found : callees.emplace_back(CallNode{.frame = line});
    }
    [[nodiscard]] std::optional<ModelPart> part() const {
        for (const auto& [each, bytes] : parts)
            if (each != ModelPart::Other && each != ModelPart::RestOfLayer && bytes.real() >= 0.95 * saved.real())
                return each;
        return std::nullopt;
    }
};

void flatten(const History& history, const CallNode& node, int depth, Bytes least, std::vector<ModuleCall>& calls) {
    for (const CallNode& each : node.callees) {
        if (each.saved < least) continue;
        // Of a chain of calls that each make one other, the first says most: it is the line in the module.
        const CallNode* last = &each;
        while (last->callees.size() == 1 && last->callees.front().saved == each.saved) last = &last->callees.front();
        const std::int64_t layers = each.layers.contains(0) ? 0 : std::ssize(each.layers);
        calls.push_back({depth, history.frame(each.frame), each.part(), layers, each.saved});
        if (!each.part()) flatten(history, *last, depth + 1, least, calls);
    }
}

} // namespace

void addSavedTensors(const StepTable& table, const Pass& pass, ModelSummary& model) {
    const History& history = table.history;
    const StepFacts& facts = table.around(pass.blocks.first);
    constexpr std::size_t deepest = 32;
    CallNode root;
    model.savedByLayer.resize(static_cast<std::size_t>(pass.layerCount()));
    for (const AllocId block : pass.forward) {
        if (!isKeptAt(history, block, pass.end)) continue;
        const Bytes size = history.sizeOf(block);
        const std::int64_t layer = pass.numberOfLayer(block).value_or(0);
        model.savedByPart[facts[block].part] += size;
        if (layer > 0) model.savedByLayer[static_cast<std::size_t>(layer - 1)] += size;
        root.saved += size;
        CallNode* node = &root;
        std::size_t depth = 0;
        for (const FrameId frame : callsOf(history, block)) {
            if (!history.stacks[frame].isUserCode() && !history.stacks[frame].has(FrameRole::Forward)) continue;
            if (++depth > deepest) break;
            node = &node->calleeAt(frame);
            node->saved += size;
            node->parts[facts[block].part] += size;
            node->layers.insert(layer);
        }
    }
    const CallNode* top = &root;
    while (top->callees.size() == 1 && top->callees.front().layers.contains(0) && !top->callees.front().callees.empty())
        top = &top->callees.front();
    flatten(history, *top, 0, std::max(Bytes(1), root.saved / 100), model.calls);
}

} // namespace hw
