#pragma once

#include "core/analysis/diagnosis/analysis.h"
#include "core/analysis/explore/word_filter.h"

namespace hw {

/// The bytes that a verdict holds responsible, so that every view can show the same ones.
struct Blame {
    enum class Kind : std::uint8_t {
        Batch,
        Step,
        Leak,
        Results,
        Copy,
        ModelState,
        Category,
        FreePieces,
        OtherProcesses,
        Outside
    };
    Kind kind = Kind::Batch;
    Category category = Category::Unknown; ///< for that kind
    bool failed = false;
    /// None of them is set for the last three kinds, which are no blocks.
    Highlight blocks = {};
    /// What those blocks had requested at the moment of the verdict's budget.
    CategoryBytes held = {};

    [[nodiscard]] bool isOfBlocks() const { return kind < Kind::FreePieces; }
};

/// Nothing unless the verdict has a cause that shows in this recording.
std::optional<Blame> blameOf(const Analysis& analysis, RecordingId recording, const History& history);

} // namespace hw
