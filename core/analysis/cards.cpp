#include "core/analysis/cards.h"

#include "core/io/embedded.h"
#include "core/io/pattern.h"
#include "core/io/text.h"
#include "core/readers/log/numbers.h"

#include <cmath>

namespace hw {
namespace {

std::string comparable(std::string_view name) {
    static const Pattern maker = "^(?:nvidia|amd|geforce|tesla|instinct|rtx)+";
    std::string text = lowercase(name);
    std::erase_if(text, [](char c) { return !isLetter(c) && !isDigit(c); });
    if (const auto match = maker.find(text)) text.erase(0, match->front().size());
    return text;
}

} // namespace

std::span<const CardModel> cardModels() {
    static const std::vector<CardModel> models = [] {
        const Pattern row = R"(\n([^\t\n]+)\t(\d+))";
        std::vector<CardModel> result;
        std::string_view text = embeddedFile("cards.tsv");
        while (const auto match = row.find(text)) {
            result.push_back({(*match)[1], mebibyte * std::llround(*wholeNumber((*match)[2]))});
            text = {match->front().end(), text.end()};
        }
        return result;
    }();
    return models;
}

const CardModel* findCardModel(std::string_view name) {
    const std::string wanted = comparable(name);
    for (const CardModel& model : cardModels()) {
        const std::string known = comparable(model.name);
        if (wanted == known) return &model;
        if (!wanted.starts_with(known) || !wanted.ends_with("gb")) continue;
        const auto size = wholeNumber(std::string_view(wanted).substr(known.size(), wanted.size() - known.size() - 2));
        if (size && std::abs(*size / (model.capacity / gibibyte) - 1) < 0.11) return &model;
    }
    return nullptr;
}

std::optional<Bytes> cardFrom(std::string_view text) {
    if (const CardModel* model = findCardModel(text)) return model->capacity;
    const std::optional<Bytes> size = parseSize(withPlainCharacters(text));
    return size >= gibibyte && size < gibibyte * 100'000 ? size : std::nullopt;
}

std::optional<CardModel> smallestUsualCard(Bytes needed) {
    for (const std::string_view name : {"RTX 4090", "A100-40GB", "H100", "H200", "B200", "MI325X"})
        if (const CardModel* model = findCardModel(name); model->capacity >= needed) return *model;
    return std::nullopt;
}

} // namespace hw
