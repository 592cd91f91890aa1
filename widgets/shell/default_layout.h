#pragma once

#include "widgets/shell/dock.h"

class QMainWindow;

namespace hw {

/// Where the views are until the user moves them. A low window has two columns, so that its main plot stays tall.
struct DefaultLayout {
    RunShape shape = RunShape::LogOnly;
    bool low = false;
    std::vector<std::string_view> leading = {}; ///< the views that come before the others of their groups

    /// The name under which the user's own version of it is kept.
    [[nodiscard]] QString name() const;
    /// Gives each dock its place, open or not.
    void place(QMainWindow& window, std::span<Dock* const> docks) const;
    /// Of the open docks that share a place, brings up the one that matters most.
    void chooseTabs(std::span<Dock* const> docks) const;
    void shareSpace(QMainWindow& window, std::span<Dock* const> docks) const;

    bool operator==(const DefaultLayout&) const = default;
};

} // namespace hw
