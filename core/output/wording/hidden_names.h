#pragma once

#include "core/run/run.h"

namespace hw {

/// Takes paths, sample ids, source lines and exceptions' text out of what a report shows, by the types of the values.
/// The names of source files stay, since sites need them.
class HiddenNames {
public:
    /// The ids of all these runs are hidden, and equal ones get the same stand-in.
    explicit HiddenNames(std::span<const RunPtr> runs);

    [[nodiscard]] RunPtr copyOf(const Run& run, std::string name) const;
    /// A note is the user's own text and has no types, so each word that is an id or has a slash goes.
    [[nodiscard]] std::string inNote(std::string_view text) const;
    [[nodiscard]] std::string standInOf(const std::string& id) const;

private:
    void hide(Value& value) const;
    void hide(Values& values) const;
    void hideId(std::string& id) const;

    std::map<std::string, std::string, std::less<>> m_standIns;
};

} // namespace hw
