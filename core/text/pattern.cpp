#include "core/text/pattern.h"

#include "core/base/error.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <mutex>
#include <span>

namespace hw {
namespace {

RE2::Options byteOptions() {
    RE2::Options options;
    options.set_encoding(RE2::Options::EncodingLatin1);
    options.set_log_errors(false);
    options.set_max_mem(std::int64_t{64} << 20);
    return options;
}

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

/// None if there is no match. They last until this thread's next call, which saves allocations for each step of a log.
std::span<const re2::StringPiece> groupsIn(const RE2& pattern, std::string_view text) {
    thread_local std::vector<re2::StringPiece> groups;
    const int count = pattern.NumberOfCapturingGroups() + 1;
    groups.resize(static_cast<std::size_t>(count));
    if (!pattern.Match(piece(text), 0, text.size(), RE2::UNANCHORED, groups.data(), count)) return {};
    return groups;
}

} // namespace

struct Pattern::Shared {
    std::string expression;
    std::once_flag once;
    std::optional<RE2> compiled;
};

Pattern::Pattern(const char* expression) : m_shared(std::make_shared<Shared>()) { m_shared->expression = expression; }

const RE2& Pattern::compiled() const {
    std::call_once(m_shared->once, [this] { m_shared->compiled.emplace(m_shared->expression, byteOptions()); });
    if (!m_shared->compiled->ok()) throw BadInput("not a valid pattern: " + m_shared->compiled->error());
    return *m_shared->compiled;
}

std::optional<Pattern::Match> Pattern::find(std::string_view text) const {
    const std::span<const re2::StringPiece> groups = groupsIn(compiled(), text);
    if (groups.empty()) return std::nullopt;
    Match match;
    match.reserve(groups.size());
    for (const re2::StringPiece& group : groups) match.emplace_back(group.data(), group.size());
    return match;
}

bool Pattern::foundIn(std::string_view text) const { return RE2::PartialMatch(piece(text), compiled()); }

std::optional<std::string_view> Pattern::capture(std::string_view text) const {
    const std::span<const re2::StringPiece> groups = groupsIn(compiled(), text);
    for (std::size_t i = 1; i < groups.size(); ++i)
        if (!groups[i].empty()) return std::string_view(groups[i].data(), groups[i].size());
    return std::nullopt;
}

const std::string& Pattern::expression() const { return m_shared->expression; }

std::vector<std::string> Pattern::groupNames() const {
    std::vector<std::string> names(static_cast<std::size_t>(compiled().NumberOfCapturingGroups()) + 1);
    for (const auto& [group, name] : compiled().CapturingGroupNames()) names[static_cast<std::size_t>(group)] = name;
    return names;
}

struct PatternSet::Compiled {
    RE2::Set set{byteOptions(), RE2::UNANCHORED};
};

PatternSet::PatternSet(const std::vector<Pattern>& patterns) {
    auto compiled = std::make_shared<Compiled>();
    for (const Pattern& pattern : patterns)
        if (std::string error; compiled->set.Add(pattern.expression(), &error) < 0)
            throw BadInput("not a valid pattern: " + error);
    if (!compiled->set.Compile()) throw BadInput("the patterns are too large");
    m_compiled = std::move(compiled);
}

void PatternSet::find(std::string_view text, std::vector<int>& indexes) const {
    indexes.clear();
    m_compiled->set.Match(piece(text), &indexes);
    std::ranges::sort(indexes);
}

} // namespace hw
