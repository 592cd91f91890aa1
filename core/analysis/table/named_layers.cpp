#include "core/analysis/table/step_table.h"
#include "core/analysis/trace/categories.h"
#include "core/text/pattern.h"

#include <algorithm>

namespace hw {
namespace {

/// The parameters' bytes for each member of a list that a pattern finds in their names, in the order of their making.
std::vector<Bytes> weightsByMember(const History& history, std::span<const AllocId> parameters, const Pattern& member) {
    constexpr std::size_t fewestTensors = 3; // one linear map or norm has two
    struct Member {
        std::size_t order = 0;
        std::size_t tensors = 0;
        Bytes bytes;
    };
    std::map<std::string_view, Member> members;
    for (const AllocId block : parameters) {
        const NamedTensor* tensor = tensorIn(history, block);
        const auto match = tensor != nullptr ? member.find(tensor->name) : std::nullopt;
        if (!match) continue;
        Member& found = members.try_emplace(match->front(), Member{members.size()}).first->second;
        ++found.tensors;
        found.bytes += tensor->size;
    }
    std::vector<Bytes> weights(members.size());
    for (const auto& [name, each] : members) weights[each.order] = each.tensors >= fewestTensors ? each.bytes : Bytes();
    std::erase(weights, Bytes());
    return weights;
}

Bytes totalOf(std::span<const Bytes> sizes) {
    Bytes total;
    for (const Bytes size : sizes) total += size;
    return total;
}

} // namespace

std::vector<Bytes> weightsOfNamedLayers(const History& history, EventId moment) {
    static const Pattern outer = R"(^(?:[^.\d][^.]*\.)*\d+\.)";
    static const Pattern inner = R"(^(?:(?:[^.\d][^.]*\.)*\d+\.){2})";
    if (history.recording.tensors.empty()) return {};
    std::vector<AllocId> parameters = parametersAt(history, moment);
    // A teacher, or an average of the weights, is frozen.
    const auto isFrozen = [&](AllocId block) {
        return tensorIn(history, block) == nullptr || !tensorIn(history, block)->trainable;
    };
    if (!std::ranges::all_of(parameters, isFrozen)) std::erase_if(parameters, isFrozen);
    std::vector<Bytes> members = weightsByMember(history, parameters, outer);
    // The members may be stages, which hold little but their layers.
    std::vector<Bytes> within = weightsByMember(history, parameters, inner);
    return totalOf(within) * 4 > totalOf(members) * 3 ? within : members;
}

} // namespace hw
