#include "core/readers/log/counter_check.h"

#include "core/text/pattern.h"

#include <algorithm>
#include <utility>

namespace hw {

std::optional<std::string_view> afterSourceLocation(std::string_view line, std::string_view number) {
    static const Pattern location = R"([A-Za-z_>][:.]\w+:$)";
    static const Pattern end = R"(^(?: - | \| |\]|\)|: ))";
    const std::string_view before(line.begin(), number.begin());
    const std::string_view after(number.end(), line.end());
    return before.ends_with(':') && end.foundIn(after) && location.foundIn(before) ? std::optional(after)
                                                                                   : std::nullopt;
}

void CounterCheck::take(StepNumber number, bool glued) {
    constexpr std::size_t mostLinesOfAFunction = 8;
    if (m_counts) return;
    m_values.insert(number);
    m_counts = !glued || m_values.size() > mostLinesOfAFunction;
    m_falls += number < std::exchange(m_last, number) ? 1 : 0;
    ++m_lines;
}

bool CounterCheck::isStuck() const {
    constexpr std::size_t rounds = 3;
    if (m_counts || m_values.empty() || m_lines < rounds * m_values.size() || *m_values.begin() <= 1) return false;
    if (m_values.size() == 1) return true;
    // A counter that starts over in each epoch goes by the multiples of its interval.
    const auto isMultiple = [first = *m_values.begin()](StepNumber each) { return each % first == 0; };
    const bool isConsecutive = *m_values.rbegin() - *m_values.begin() < std::ssize(m_values); // as ranks that lag print
    return m_falls + 1 >= rounds && !isConsecutive && !std::ranges::all_of(m_values, isMultiple);
}

} // namespace hw
