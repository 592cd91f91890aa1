#include "core/model/stated_facts.h"

#include <algorithm>

namespace hw {

void StatedLines::add(const std::string& file, int number, const StatedLine& line) {
    constexpr std::size_t mostLines = 20'000;
    const auto known = m_lines.find({file, number});
    if (known == m_lines.end()) {
        if (m_lines.size() < mostLines) m_lines.try_emplace({file, number}, line);
        return;
    }
    StatedLine& own = known->second;
    if (own.source.empty() && !m_disputed.contains(known->first)) own.source = line.source;
    if (!line.source.empty() && line.source != own.source) {
        own.source.clear();
        m_disputed.insert(known->first);
    }
    if (own.modules.empty()) own.modules = line.modules;
}

void StatedLines::add(const StatedLines& others) {
    for (const auto& [place, line] : others.m_lines) add(place.first, place.second, line);
}

const StatedLine& StatedLines::at(const Frame& frame) const {
    static const StatedLine nothing;
    const auto found = m_lines.find({frame.file, frame.line});
    return found == m_lines.end() ? nothing : found->second;
}

const StatedCall* StatedFacts::callAt(Time moment) const {
    const auto next = std::ranges::upper_bound(calls, moment, {}, &StatedCall::start);
    if (next == calls.begin()) return nullptr;
    const StatedCall& call = *std::prev(next);
    return moment <= call.end.value_or(moment) ? &call : nullptr;
}

} // namespace hw
