#pragma once

#include "core/analysis/trace/history.h"
#include "core/model/values.h"

namespace hw {

/// A request as tokens × width × bytes an element.
struct Factoring {
    Tokens tokens;
    Bytes perToken;
    /// 0 if the bytes a token could not be divided further.
    std::int64_t width = 0;
    /// Another width that would give the same size, with the other precision.
    std::int64_t otherWidth = 0;

    [[nodiscard]] Value value() const;
};

/// Factors a rounded request. The width is one that a matrix among the model's parameters has.
std::optional<Factoring> factorByParameters(const History& history, Bytes request, Tokens tokens,
                                            std::optional<Bytes> hiddenBytes);

/// Factors a size that a message printed. The width is one in the failing line of source, or a known vocabulary.
std::optional<Factoring> factorByVocabulary(Bytes printed, Tokens tokens, std::string_view sourceLine);

/// The ways in which a request of unknown tokens could be float32 logits: whole, and divided as tensor parallelism
/// does, unless the number of parts is known.
std::vector<Factoring> factorAsLogits(Bytes printed, double vocabulary, std::optional<double> parts);

} // namespace hw
