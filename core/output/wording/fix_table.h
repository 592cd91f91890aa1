#pragma once

#include "core/output/wording/verdict.h"

namespace hw {

/// A verdict's advice as the table that the window, the text and the report show.
struct FixTable {
    FixTable() = default;
    FixTable(const Analysis& analysis, const VerdictText& text);

    struct Row {
        std::string name;
        std::optional<Bytes> needed;
        std::string figure; ///< "over 30.2 GiB"
        Fits fits = Fits::Unknown;
        std::string result; ///< "fits"
        std::string cost;
        std::optional<std::size_t> advice; ///< among the verdict's; nothing for the run as it is
    };
    /// The run as it is comes first. There are none if no advice has a figure, and the sentences then say more.
    std::vector<Row> rows;
    std::string title; ///< of the names
    std::optional<Bytes> available;
    /// The advice that is no fix, such as what will not help.
    std::vector<std::string> remarks;
};

/// "Compute the loss in 8 chunks". Without `withAmount`, for a list in which the amount has a field of its own.
std::string plainNameOf(const Change& change, const Wording& wording, bool withAmount = true);

/// "recomputes the layers"
std::string costOf(const Advice& advice);

} // namespace hw
