#pragma once

#include "core/model/units.h"

#include <set>
#include <string_view>

namespace hw {

/// The rest of a line after a logger's "module:function:212", if that is where the number stands. The number must be a
/// part of the line.
std::optional<std::string_view> afterSourceLocation(std::string_view line, std::string_view number);

/// Tells a step counter from the numbers of source lines, as in "train_step:212", by whether it rises.
class CounterCheck {
public:
    /// `glued` says that only a colon stands between the number and its name.
    void take(StepNumber number, bool glued);
    [[nodiscard]] bool isStuck() const;

private:
    std::set<StepNumber> m_values;
    StepNumber m_last = 0;
    std::size_t m_lines = 0;
    std::size_t m_falls = 0;
    bool m_counts = false;
};

} // namespace hw
