#include "core/analysis/table/recognisers.h"
#include "core/frameworks/model_inputs.h"

#include <algorithm>

namespace hw {
namespace {

/// The two clocks differ by microseconds, so a neighbour's call may catch a request or two at the pass's edge.
std::vector<const StatedCall*> callsDuring(const History& history, const Pass& pass) {
    std::map<const StatedCall*, std::size_t> requests;
    std::size_t all = 0;
    for (const AllocRange call : pass.calls.empty() ? std::span(&pass.forward, 1) : std::span(pass.calls))
        for (const AllocId block : call) {
            ++requests[history.recording.stated->callAt(history.events().time[history.blocks().allocatedAt[block]])];
            ++all;
        }
    std::vector<const StatedCall*> calls;
    if (2 * requests[nullptr] > all) return calls;
    for (const auto& [call, count] : requests)
        if (call != nullptr && count * 10 * requests.size() >= all) calls.push_back(call);
    return calls;
}

template <class T, class Of> void stateIfAllAgree(Fact<T>& fact, std::span<const StatedCall* const> calls, Of of) {
    const std::optional<T> value = of(*calls.front());
    if (value && std::ranges::all_of(calls, [&](const StatedCall* call) { return of(*call) == value; }))
        fact.state(*value);
}

/// Gradients in evaluation mode may be an oversight, or the training of a model without dropout.
std::optional<bool> meansToTrain(const StatedCall& call) {
    return call.gradients == false || call.training == true ? call.gradients : std::nullopt;
}

} // namespace

void takeStatedFacts(const StepTable& table, StepFacts& facts) {
    const History& history = table.history;
    if (!history.recording.stated || !history.recording.has.times) return;
    for (Pass& pass : facts.passes) {
        const std::vector<const StatedCall*> calls = callsDuring(history, pass);
        if (calls.empty()) continue;
        stateIfAllAgree(pass.batch.rows, calls, rowsOf);
        // A frozen model may run before the trained one.
        if (std::ranges::any_of(calls, [](const StatedCall* call) { return meansToTrain(*call) == true; }))
            pass.meansToTrain.state(true);
        stateIfAllAgree(pass.meansToTrain, calls, meansToTrain);
    }
}

} // namespace hw
