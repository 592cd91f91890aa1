#include "core/readers/sample_lines.h"

#include "core/io/line_reader.h"
#include "core/io/text.h"
#include "core/model/format.h"
#include "core/readers/log/numbers.h"

#include <nlohmann/json.hpp>

#include <array>

namespace hw {
namespace {

using Json = nlohmann::json;

// In order of preference.
constexpr std::array stepKeys{"step", "global_step", "iteration", "iter", "rollout_id", "train_step"};
constexpr std::array idKeys{"sample_id", "id", "uid", "doc_id", "example_id", "sample", "index", "idx"};
constexpr std::array lengthKeys{"seq_len",      "seqlen",     "seq_length",    "sequence_length",
                                "total_length", "length",     "input_lengths", "input_length",
                                "len",          "num_tokens", "n_tokens",      "tokens"};

const Json* find(const Json& row, std::span<const char* const> keys) {
    for (const std::string_view key : keys)
        for (auto entry = row.begin(); entry != row.end(); ++entry)
            if (entry.key().size() == key.size() && lowercase(entry.key()) == key && !entry->is_null()) return &*entry;
    return nullptr;
}

std::optional<double> numberOf(const Json* value) {
    if (value != nullptr && value->is_number()) return value->get<double>();
    if (value != nullptr && value->is_string()) return wholeNumber(value->get_ref<const std::string&>());
    return std::nullopt;
}

std::optional<std::pair<StepNumber, Sample>> parseRow(std::string_view line) {
    const Json row = Json::parse(line, nullptr, false);
    if (!row.is_object()) return std::nullopt;
    const Json* id = find(row, idKeys);
    if (id == nullptr && row.contains("loss")) return std::nullopt; // a step's metrics, whose token count is a total

    const std::optional<double> step = numberOf(find(row, stepKeys));
    const Json* length = find(row, lengthKeys);
    const std::optional<Tokens> tokens = length != nullptr && length->is_array()
                                             ? Tokens(std::ssize(*length))
                                             : Tokens::from(numberOf(length).value_or(-1));
    if (!step || !isStepNumber(*step) || !tokens) return std::nullopt;

    Sample sample{.id = {}, .tokens = *tokens, .toolTokens = {}, .rank = {}};
    if (id != nullptr && id->is_primitive())
        sample.id = boundedName(id->is_string() ? id->get<std::string>() : id->dump());
    if (const auto rank = numberOf(find(row, std::array{"rank"})); rank && *rank >= 0 && *rank < 1e9)
        sample.rank = static_cast<int>(*rank);
    return std::pair(static_cast<StepNumber>(*step), std::move(sample));
}

} // namespace

bool isSampleLines(std::string_view head) {
    const StreamPtr stream = openMemory(head);
    LineReader lines(*stream);
    constexpr int linesTried = 3; // a header may come first
    for (int i = 0; i < linesTried; ++i)
        if (const auto line = lines.next(); line && parseRow(*line)) return true;
    return false;
}

Contents readSampleLines(ByteStream& stream) {
    Contents contents;
    std::size_t skipped = 0;
    LineReader lines(stream);
    while (const auto line = lines.next()) {
        if (auto row = parseRow(*line))
            contents.log.steps[row->first].samples.push_back(std::move(row->second));
        else if (!trimmed(*line).empty())
            ++skipped;
    }
    if (skipped > 0)
        contents.warnings.push_back("skipped " + counted(skipped, "line") + " without a step and a length");
    return contents;
}

} // namespace hw
