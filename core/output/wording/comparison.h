#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/output/wording/phrase.h"

namespace hw {

/// A comparison in words.
struct ComparisonText {
    ComparisonText(const Comparison& comparison, const Analysis& base, const Analysis& head);

    std::string headline;
    std::vector<std::string> findings;
    std::vector<std::string> caveats;
};

/// A phrase that can follow "since". Empty for None.
std::string_view describe(PeakDoubt doubt);
std::vector<std::string> caveatsOf(const Comparison& comparison, const Wording& wording);

/// Why a gate passed, failed or cannot decide, as a sentence.
std::string reasonOf(const Gate& gate, const Comparison& comparison);

} // namespace hw
