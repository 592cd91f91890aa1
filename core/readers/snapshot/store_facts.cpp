#include "core/readers/snapshot/store.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <algorithm>
#include <climits>

namespace hw::snapshot {
namespace {

constexpr std::size_t mostCalls = 16'384;
constexpr std::size_t mostInputs = 16;
constexpr std::size_t mostDimensions = 16;
constexpr std::size_t mostOptimizers = 16;
constexpr std::size_t mostModules = 8;
constexpr std::size_t longestText = 200;

std::string shortened(std::string_view text) { return printable(text.substr(0, longestText)); }

} // namespace

StatedCall Store::takeCall(const Record& pass) {
    const auto flag = [&](Key key) -> std::optional<bool> {
        const std::optional<std::int64_t> number = m_numbers.integerOf(pass[key]);
        return number == 0 || number == 1 ? std::optional(number == 1) : std::nullopt;
    };
    StatedCall call;
    call.name = shortened(textOf(pass[Key::Name]));
    call.start = timeOf(pass[Key::StartUs]);
    if (const Time end = timeOf(pass[Key::EndUs]); end > Time()) call.end = end;
    call.gradients = flag(Key::Gradients);
    call.training = flag(Key::Training);
    call.sequenceFirst = flag(Key::SequenceFirst) == true;
    call.hasOtherInputs = flag(Key::OtherInputs) != false;
    for (const Value item : takeItems(pass[Key::Inputs])) {
        const Record& input = recordOf(item);
        const std::span<const Value> extents = itemsOf(input[Key::Shape]);
        if (!input.has(Key::Shape) || extents.size() > mostDimensions || call.inputs.size() == mostInputs) {
            call.hasOtherInputs = true;
            continue;
        }
        call.inputs.push_back({shortened(textOf(input[Key::Name])), {}, shortened(textOf(input[Key::Dtype]))});
        for (const Value extent : extents)
            call.inputs.back().shape.push_back(std::max<std::int64_t>(0, m_numbers.integerOf(extent).value_or(0)));
    }
    return call;
}

StatedLines Store::takeLines(Value list) {
    StatedLines lines;
    for (const Value item : takeItems(list)) {
        const Record& record = recordOf(item);
        const std::int64_t number = m_numbers.integerOf(record[Key::Line]).value_or(0);
        if (number <= 0 || number > INT_MAX || textOf(record[Key::File]).empty()) continue;
        StatedLine line{shortened(textOf(record[Key::Source])), {}};
        for (const Value name : takeItems(record[Key::Modules]))
            if (!textOf(name).empty() && line.modules.size() < mostModules)
                line.modules.push_back(shortened(textOf(name)));
        lines.add(printable(textOf(record[Key::File])), static_cast<int>(number), line);
    }
    return lines;
}

std::shared_ptr<const StatedFacts> Store::takeFacts(const Record& facts) {
    if (m_numbers.integerOf(facts[Key::Version]) != 1) return nullptr; // a later one may mean something else
    auto stated = std::make_shared<StatedFacts>();
    const std::vector<Value> passes = takeItems(facts[Key::Passes]);
    for (const Value pass : std::span(passes).last(std::min(passes.size(), mostCalls)))
        if (StatedCall call = takeCall(recordOf(pass)); call.start > Time()) stated->calls.push_back(std::move(call));
    std::ranges::stable_sort(stated->calls, {}, &StatedCall::start);

    static const Pattern className = R"(^\w{1,80}$)"; // it may become part of the code that is advised
    for (const Value optimizer : takeItems(facts[Key::Optimizers]))
        if (const std::string_view name = textOf(recordOf(optimizer)[Key::Class]);
            stated->optimizers.size() < mostOptimizers && className.foundIn(name))
            stated->optimizers.emplace_back(name);
    stated->lines = takeLines(facts[Key::Lines]);
    return stated;
}

} // namespace hw::snapshot
