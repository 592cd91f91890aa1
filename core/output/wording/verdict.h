#pragma once

#include "core/analysis/diagnosis/analysis.h"
#include "core/output/wording/phrase.h"

namespace hw {

/// One line of a verdict's evidence: a fact, the runner-up, or a doubt.
struct EvidenceLine {
    std::string_view key;
    Basis basis = Basis::Recorded;
    const Values* values = nullptr; ///< in the analysis
    std::string text;
};

/// A verdict in the run's own words.
struct VerdictText {
    explicit VerdictText(const Analysis& analysis);

    std::string headline;
    std::string cause; ///< "Outlier sample · high confidence"
    std::vector<std::string> evidence;
    std::vector<std::string> advice; ///< one for each of the verdict's
    std::vector<std::string> code;   ///< likewise; empty where there is none
    std::vector<std::string> cautions;
};

std::string headlineOf(const Analysis& analysis);
std::vector<EvidenceLine> evidenceLinesOf(const Analysis& analysis);
/// Why the changes cost time, or nothing. It has no figure, because no estimate has been checked on a GPU.
std::string slowdownOf(std::span<const Change> changes);
std::string sentence(const Advice& advice, const Wording& wording);
std::string_view nameOf(Basis basis);

/// What a log says went wrong, as a phrase. Empty if only a trace shows the failure.
std::string summaryOf(const LoggedFailure& failure);

} // namespace hw
