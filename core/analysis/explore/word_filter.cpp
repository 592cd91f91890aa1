#include "core/analysis/explore/word_filter.h"

#include "core/analysis/trace/categories.h"
#include "core/model/numbers.h"
#include "core/text/text.h"

#include <algorithm>
#include <ranges>

namespace hw {

bool WordFilter::Word::isIn(std::string_view label) const {
    if (label.size() < text.size()) return false;
    const auto alike = [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b; };
    return !std::ranges::search(endsInLine ? label.substr(label.size() - text.size()) : label, text, alike).empty();
}

WordFilter::WordFilter(const History& history, std::string_view text) : m_history(history) {
    const Stacks& stacks = *history.recording.stacks;
    for (const auto part : text | std::views::split(' ')) {
        Word word{lowercase(std::string_view(part.begin(), part.end()))};
        if (word.text.empty()) continue;
        const bool above = word.text.starts_with('>');
        if (const auto bound = above || word.text.starts_with('<') ? parseSize(word.text.substr(1)) : std::nullopt) {
            (above ? m_above : m_below) = bound;
            continue;
        }
        const std::size_t lastLetter = word.text.find_last_not_of("0123456789");
        word.endsInLine = lastLetter < word.text.size() - 1 && word.text[lastLetter] == ':';
        std::vector<bool> inFrame;
        for (const FrameId id : stacks.frameIds()) {
            const Frame& frame = stacks.frame(id);
            inFrame.push_back(word.isIn(frame.function) || word.isIn(frame.file + ":" + std::to_string(frame.line)));
        }
        for (const StackId stack : stacks.stackIds())
            word.inStack.push_back(
                std::ranges::any_of(stacks.frames(stack), [&](FrameId id) -> bool { return inFrame[indexOf(id)]; }));
        m_words.push_back(std::move(word));
    }
}

bool WordFilter::passes(StackId stack, Bytes size, std::initializer_list<std::string_view> labels) const {
    if ((m_above && size <= *m_above) || (m_below && size >= *m_below)) return false;
    return std::ranges::all_of(m_words, [&](const Word& word) {
        return word.inStack[indexOf(stack)] ||
               std::ranges::any_of(labels, [&](std::string_view label) { return word.isIn(label); });
    });
}

bool WordFilter::passes(AllocId block, std::string_view label) const {
    if (empty()) return true;
    const NamedTensor* tensor = tensorIn(m_history, block);
    return passes(m_history.stackOf(block), m_history.blocks().size[block],
                  {label, nameOf(m_history.categories[block]).label,
                   tensor != nullptr ? std::string_view(tensor->name) : std::string_view(),
                   m_history.traitsOf(block).site ? std::string() : m_history.siteOf(block).function});
}

Highlight searchBlocks(const History& history, const ModuleIndex* modules, std::string_view text,
                       std::string_view (*nameOfPart)(ModelPart)) {
    const WordFilter filter(history, text);
    Highlight found;
    for (const AllocId block : history.blocks().ids()) {
        const std::optional<ModelPart> part = modules != nullptr ? modules->partOf(block) : std::nullopt;
        found.ofBlock.push_back(filter.passes(block, part ? nameOfPart(*part) : ""));
    }
    return found;
}

} // namespace hw
