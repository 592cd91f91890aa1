#include "core/analysis/structure/factoring.h"

#include "core/allocator/rules.h"
#include "core/analysis/steps/join.h"
#include "core/frameworks/vocabularies.h"
#include "core/text/pattern.h"

#include <algorithm>
#include <charconv>
#include <ranges>

namespace hw {
namespace {

constexpr std::array<std::int64_t, 2> elementSizes{2, 4};

std::vector<std::int64_t> numbersIn(std::string_view text, const Pattern& number) {
    std::vector<std::int64_t> numbers;
    while (const auto digits = number.capture(text)) {
        std::from_chars(digits->begin(), digits->end(), numbers.emplace_back());
        text.remove_prefix(static_cast<std::size_t>(digits->end() - text.begin()));
    }
    return numbers;
}

/// Each vocabulary whole, then as tensor parallelism divides it.
const std::vector<std::int64_t>& vocabularyWidths() {
    static const std::vector<std::int64_t> widths = [] {
        std::vector<std::int64_t> result;
        for (const std::int64_t parts : {1, 2, 4, 8})
            for (const Vocabulary& each : vocabularies())
                if (each.size % parts == 0) result.push_back(each.size / parts);
        return result;
    }();
    return widths;
}

void addWidth(Factoring& factoring, std::int64_t width) {
    (factoring.width == 0 ? factoring.width : factoring.otherWidth) = width;
}

} // namespace

Value Factoring::value() const {
    Value result(std::vector<Value>{tokens, perToken, width, otherWidth});
    result.type = Value::Type::Factoring;
    return result;
}

std::optional<Factoring> factorByParameters(const History& history, Bytes request, Tokens tokens,
                                            std::optional<Bytes> hiddenBytes) {
    Factoring factoring{.tokens = tokens, .perToken = request / tokens.count};
    if (factoring.perToken == Bytes()) return std::nullopt;
    // Coarse rounding, as with roundup_power2_divisions, leaves several sizes that the tensor could have had.
    const auto roundsToRequest = [&](Bytes perToken) {
        return allocator::roundRequest(perToken * tokens.count, history.recording.settings) == request;
    };
    std::vector<std::int64_t> widths;
    const Allocations& blocks = history.blocks();
    for (const AllocId block : hiddenBytes ? blocks.ids() : AllocRange())
        if (history.categories[block] == Category::Parameters &&
            blocks.requested[block].count % hiddenBytes->count == 0)
            widths.push_back(blocks.requested[block].count / hiddenBytes->count);
    const bool exact = !roundsToRequest(factoring.perToken - Bytes(2));
    if (widths.empty() && exact) widths = vocabularyWidths();

    for (const std::int64_t element : elementSizes) {
        const auto width = std::ranges::find_if(
            widths, [&](std::int64_t each) { return each > 1 && roundsToRequest(Bytes(each) * element); });
        if (width == widths.end() || (factoring.width != 0 && Bytes(*width) * element != factoring.perToken)) continue;
        factoring.perToken = Bytes(*width) * element;
        addWidth(factoring, *width);
    }
    if (factoring.width == 0 && !(exact && roundsToRequest(factoring.perToken))) return std::nullopt;
    return factoring;
}

std::optional<Factoring> factorByVocabulary(Bytes printed, Tokens tokens, std::string_view sourceLine) {
    // The message shows the segment's size, which below this says too little about the tensor's.
    if (printed < mebibyte * 256 || tokens.count > INT32_MAX) return std::nullopt;
    const auto fits = [&](std::int64_t width, std::int64_t element) {
        const Bytes difference = allocator::segmentSizeFor(Bytes(tokens.count) * width * element) - printed;
        return difference <= printingError(printed) && Bytes() - difference <= printingError(printed);
    };
    for (const std::int64_t width : numbersIn(sourceLine, R"(\b(\d{3,7})\b)"))
        for (const std::int64_t element : elementSizes)
            if (fits(width, element))
                return Factoring{.tokens = tokens, .perToken = Bytes(width * element), .width = width};

    std::optional<Factoring> found;
    for (const std::int64_t width : vocabularyWidths())
        for (const std::int64_t element : elementSizes) {
            if (!fits(width, element)) continue;
            if (!found) found = Factoring{.tokens = tokens, .perToken = Bytes(width * element)};
            if (found->perToken == Bytes(width * element) && found->width != width) addWidth(*found, width);
        }
    return found;
}

std::vector<Factoring> factorAsLogits(Bytes printed, double vocabulary, std::optional<double> parts) {
    if (!(vocabulary >= 1000 && vocabulary < 1e7)) return {};
    std::vector<std::int64_t> divisors{2, 1};
    if (parts >= 1 && parts <= 64) divisors = {static_cast<std::int64_t>(*parts)};
    std::vector<Factoring> ways;
    for (const std::int64_t divisor : divisors) {
        const std::int64_t width = static_cast<std::int64_t>(vocabulary) / divisor;
        const Bytes perToken = Bytes(width) * elementSizes.back();
        ways.push_back({Tokens::from(printed / perToken).value_or(Tokens()), perToken, width});
    }
    return ways;
}

} // namespace hw
