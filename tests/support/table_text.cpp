#include "tests/support/table_text.h"

#include "core/model/format.h"
#include "core/output/wording/model.h"

#include <fmt/format.h>

namespace hw::test {
namespace {

template <class T> std::string textOf(const Fact<T>& fact) {
    if (!fact.isKnown()) return "unknown";
    return fmt::format("{} ({})", *fact.value(), fact.source() == FactSource::Stated ? "stated" : "inferred");
}

std::string nameOf(const BlockFacts& row) {
    constexpr std::array uses{"other",    "batch",          "weights", "weight copy", "gathered weights",
                              "gradient", "gradient piece", "state",   "scratch",     "communication"};
    constexpr std::array works{"input", "forward", "recompute", "backward", "optimizer"};
    constexpr std::array growths{"constant", "linear", "quadratic"};
    return fmt::format("{}: {}, {}, {}", works.at(static_cast<std::size_t>(row.work)),
                       uses.at(static_cast<std::size_t>(row.use)), keyOf(row.part), growths.at(row.rule.power));
}

std::string blocksOf(const History& history, const StepFacts& facts, const Pass& pass) {
    std::map<std::string, std::pair<int, Bytes>> groups;
    for (const AllocId block : pass.blocks) {
        auto& [count, bytes] = groups[nameOf(facts[block])];
        ++count;
        bytes += history.blocks().requested[block];
    }
    std::string text;
    for (const auto& [name, group] : groups)
        text += fmt::format("    {:<52}{:>6} blocks{:>13}\n", name, group.first, formatBytes(group.second));
    return text;
}

} // namespace

std::string textOf(const StepTable& table, const StepFacts& facts) {
    constexpr std::array kinds{"training", "scoring", "evaluation", "generation"};
    std::string text = fmt::format("{}, half precision: {}\n",
                                   facts.step != nullptr ? fmt::format("step {}", facts.step->number) : "no step",
                                   textOf(facts.halfPrecision));
    for (const Pass& pass : facts.passes) {
        const MicroBatch& batch = pass.batch;
        text += fmt::format("  {} pass: {} calls, {} layers", kinds.at(static_cast<std::size_t>(pass.kind)),
                            pass.calls.size(), pass.layerCount());
        if (const auto others = std::ssize(pass.layers) - pass.layerCount())
            text += fmt::format(" and {} without gradients", others);
        if (pass.lacksStart) text += ", lacks its start";
        if (pass.cutShort) text += pass.failedLayer ? fmt::format(", fails in layer {}", *pass.failedLayer) : ", fails";
        text += fmt::format("\n    tokens: {}, rows: {}, samples: {}\n",
                            batch.tokens ? std::to_string(batch.tokens->count) : "unknown", textOf(batch.rows),
                            textOf(batch.samples));
        text += blocksOf(table.history, facts, pass);
    }
    return text;
}

} // namespace hw::test
