#include "core/readers/rollout_archive.h"

#include "core/base/error.h"
#include "core/io/archive.h"
#include "core/model/numbers.h"
#include "core/readers/pickle/machine.h"
#include "core/readers/pickle/tree.h"
#include "core/text/text.h"

#include <algorithm>

namespace hw {
namespace {

using pickle::Tree;

class RolloutReader {
public:
    explicit RolloutReader(const Tree& tree) : m_tree(tree) {}

    std::optional<Sample> sampleOf(pickle::Value row) {
        const std::optional<std::int64_t> length = m_tree.elementCount(m_tree.field(row, "tokens"));
        if (!length || !m_seenRows.insert(row.payload()).second) return std::nullopt;
        Sample sample{.id = {},
                      .tokens = Tokens(*length),
                      .toolTokens = maskedTokens(m_tree.field(row, "loss_mask")),
                      .rank = {}};
        const pickle::Value index = m_tree.field(row, "index");
        if (const auto number = m_tree.integerOf(index)) sample.id = std::to_string(*number);
        if (const auto text = m_tree.textOf(index)) sample.id = boundedName(*text);
        for (const char* field : {"status", "prompt", "response"})
            addToPreview(sample, field, textIn(m_tree.field(row, field)));
        return sample;
    }

private:
    /// Of a conversation, the last message.
    [[nodiscard]] std::string_view textIn(pickle::Value value) const {
        const std::span<const pickle::Value> messages = m_tree.items(value);
        return m_tree.textOf(messages.empty() ? value : m_tree.field(messages.back(), "content")).value_or("");
    }

    /// The model did not write the tokens that the loss leaves out: a tool did.
    std::optional<Tokens> maskedTokens(pickle::Value mask) {
        const std::span<const pickle::Value> flags = m_tree.items(mask);
        if (flags.empty()) return std::nullopt;
        const auto [entry, added] = m_maskedByList.try_emplace(flags.data());
        if (added)
            entry->second = Tokens(
                std::ranges::count_if(flags, [this](pickle::Value flag) { return m_tree.integerOf(flag) == 0; }));
        return entry->second;
    }

    const Tree& m_tree;
    // Many references to one row or one list must not multiply the work.
    std::set<std::uint64_t> m_seenRows;
    std::map<const pickle::Value*, Tokens> m_maskedByList;
};

} // namespace

bool isTorchArchive(std::string_view head) {
    constexpr std::size_t firstHeader = 400;
    return head.starts_with("PK\x03\x04") && contains(head.substr(0, firstHeader), "/data.pkl");
}

Contents readRolloutArchive(ByteStream& stream, const LogOptions& /*options*/) {
    ArchiveReader archive(stream);
    while (true) {
        const std::optional<std::string> path = archive.nextFile();
        if (!path) throw BadInput("a zip archive without the data.pkl of torch.save");
        if (baseName(*path) == "data.pkl") break;
    }
    Tree tree;
    const pickle::Value root = pickle::load(archive, tree);
    const std::optional<std::int64_t> rollout = tree.integerOf(tree.field(root, "rollout_id"));

    std::vector<Sample> samples;
    RolloutReader reader(tree);
    const std::span<const pickle::Value> rows = tree.items(tree.field(root, "samples"));
    for (const pickle::Value row : rows)
        if (std::optional<Sample> sample = reader.sampleOf(row)) samples.push_back(std::move(*sample));
    if (!rollout || !isStepNumber(static_cast<double>(*rollout)) || samples.empty())
        throw BadInput("a torch.save archive, but not of a rollout: it has no rollout_id and samples");

    Contents contents;
    if (samples.size() < rows.size())
        contents.warnings.push_back({WarningKind::SamplesWithoutLength, {{"count", rows.size() - samples.size()}}});
    contents.log.framework = "slime";
    contents.log.steps[*rollout].samples = std::move(samples);
    return contents;
}

} // namespace hw
