#include "core/frameworks/model_inputs.h"

#include "core/text/pattern.h"

#include <algorithm>

namespace hw {
namespace {

bool isFloat(const StatedInput& input) { return input.type.find("float") != std::string::npos; }

/// Transformers' tokens have the batch first, whatever the positions, masks and images beside them have.
bool isTokens(const StatedInput& input) {
    static const Pattern name = R"((?:^|\.)(?:input_ids|inputs_embeds)$)";
    return input.shape.size() >= 2 && name.foundIn(input.name);
}

/// Whether the input of most dimensions may begin with something other than the batch.
bool mayLackBatch(const StatedCall& call, const StatedInput& input) {
    const std::vector<std::int64_t>& shape = input.shape;
    if (shape.size() < 2) return true; // packed tokens
    if (shape.size() > 3) return false;
    if (call.sequenceFirst) return true;
    static const Pattern member = R"(\.\d+$)";
    if (shape.size() == 3) return member.foundIn(input.name); // one image of a list
    if (!isFloat(input)) return shape[0] > shape[1];          // tokens by time
    // A graph's nodes come with the graph, or with its adjacency matrix.
    return call.hasOtherInputs || (call.inputs.size() > 1 && std::ranges::any_of(call.inputs, [](const auto& each) {
                                       return each.shape.size() == 2 && each.shape[0] == each.shape[1];
                                   }));
}

} // namespace

std::optional<std::int64_t> rowsOf(const StatedCall& call) {
    if (call.inputs.empty() || call.name == "DataParallel") return std::nullopt;
    const auto tokens = std::ranges::find_if(call.inputs, isTokens);
    const bool hasTokens = tokens != call.inputs.end() && !call.sequenceFirst;
    const StatedInput& main =
        hasTokens ? *tokens
                  : *std::ranges::max_element(call.inputs, {}, [](const auto& each) { return each.shape.size(); });
    if (!hasTokens && mayLackBatch(call, main)) return std::nullopt;
    const std::int64_t rows = main.shape.front();
    const bool agree = std::ranges::all_of(call.inputs, [&](const StatedInput& each) {
        return each.shape.empty() || each.shape.front() == rows || (hasTokens && !isTokens(each));
    });
    constexpr std::int64_t mostRows = 1 << 24;
    return agree && rows > 0 && rows <= mostRows ? std::optional(rows) : std::nullopt;
}

} // namespace hw
