#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace hw {

/// A regular expression that runs in linear time on any bytes. Text need not be valid UTF-8.
class Pattern {
public:
    /// It is compiled when it is first used, which throws BadInput if the expression is not valid.
    Pattern(const char* expression);

    /// The whole first match, then each group. A group that took no part is empty.
    using Match = std::vector<std::string_view>;
    [[nodiscard]] std::optional<Match> find(std::string_view text) const;
    [[nodiscard]] bool foundIn(std::string_view text) const;

    /// The first group that took part in the first match.
    [[nodiscard]] std::optional<std::string_view> capture(std::string_view text) const;

    [[nodiscard]] const std::string& expression() const;
    /// Of each group, the whole match first. Empty for one without a name.
    [[nodiscard]] std::vector<std::string> groupNames() const;

private:
    [[nodiscard]] const re2::RE2& compiled() const;

    struct Shared;
    std::shared_ptr<Shared> m_shared;
};

/// Tests many patterns in one pass over the text.
class PatternSet {
public:
    explicit PatternSet(const std::vector<Pattern>& patterns);

    /// The indexes of the patterns that occur, in rising order.
    void find(std::string_view text, std::vector<int>& indexes) const;

private:
    struct Compiled;
    std::shared_ptr<const Compiled> m_compiled;
};

} // namespace hw
