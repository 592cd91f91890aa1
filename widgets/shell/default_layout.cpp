#include "widgets/shell/default_layout.h"

#include <QMainWindow>

namespace hw {
namespace {

using DockGroups = std::map<Area, std::vector<Dock*>>;

bool hasTwoColumns(const DefaultLayout& layout) { return layout.low && layout.shape != RunShape::LogOnly; }

/// In each group, the docks whose own area it is come first.
DockGroups groupsOf(const DefaultLayout& layout, std::span<Dock* const> docks, bool onlyOpen) {
    using enum Area;
    DockGroups groups;
    for (const Area area : {Top, Middle, BottomLeft, BottomRight, Side}) {
        Area place = area;
        if (hasTwoColumns(layout)) place = area == Middle ? Top : area == Side ? BottomRight : area;
        if (layout.shape == RunShape::OneMoment && area == Middle) place = Top;
        if (layout.low && layout.shape == RunShape::LogOnly && area == BottomLeft) place = Middle;
        for (Dock* dock : docks)
            if (dock->kind().areaIn(layout.shape) == area && !(onlyOpen && dock->isHidden()))
                groups[place].push_back(dock);
    }
    return groups;
}

/// Shares a length among those of the areas that have an open dock.
void shareOut(QMainWindow& window, const DockGroups& groups, Qt::Orientation orientation, int length,
              std::initializer_list<std::pair<Area, int>> weights) {
    QList<QDockWidget*> docks;
    QList<int> sizes;
    int total = 0;
    for (const auto& [area, weight] : weights) {
        if (!groups.contains(area)) continue;
        docks.append(groups.at(area).front());
        sizes.append(weight);
        total += weight;
    }
    for (int& size : sizes) size = std::max(1, size * length / std::max(1, total));
    window.resizeDocks(docks, sizes, orientation);
}

} // namespace

QString DefaultLayout::name() const {
    constexpr std::array names{"many-steps", "few-steps", "one-moment", "log"};
    return QString(names.at(static_cast<std::size_t>(shape))) + (low ? "-low" : "");
}

void DefaultLayout::place(QMainWindow& window, std::span<Dock* const> docks) const {
    using enum Area;
    for (Dock* dock : docks) {
        dock->hide();
        dock->setFloating(false);
        window.removeDockWidget(dock);
    }
    const DockGroups groups = groupsOf(*this, docks, false);
    const auto split = [&](Area from, Area to, Qt::Orientation orientation) {
        if (!groups.contains(to)) return from;
        window.splitDockWidget(groups.at(from).front(), groups.at(to).front(), orientation);
        return to;
    };
    const Area main = groups.begin()->first;
    window.addDockWidget(Qt::LeftDockWidgetArea, groups.at(main).front());
    if (hasTwoColumns(*this)) {
        split(split(main, BottomLeft, Qt::Horizontal), BottomRight, Qt::Vertical);
    } else {
        split(main, Side, Qt::Horizontal);
        const Area above = main == Top ? split(Top, Middle, Qt::Vertical) : main;
        split(split(above, BottomLeft, Qt::Vertical), BottomRight, Qt::Horizontal);
    }
    for (const auto& [area, group] : groups)
        for (Dock* dock : std::span(group).subspan(1)) window.tabifyDockWidget(group.front(), dock);
}

void DefaultLayout::chooseTabs(std::span<Dock* const> docks) const {
    for (const auto& [area, group] : groupsOf(*this, docks, true)) {
        const auto first = std::ranges::find_first_of(
            group, leading, {}, [](const Dock* dock) { return std::string_view(dock->kind().key); });
        (first != group.end() ? *first : group.front())->bringToFront();
    }
}

void DefaultLayout::shareSpace(QMainWindow& window, std::span<Dock* const> docks) const {
    using enum Area;
    constexpr int sideWidth = 350;
    constexpr int columnWidth = 510;
    const DockGroups groups = groupsOf(*this, docks, true);
    if (groups.empty()) return;
    const Area main = groups.begin()->first;
    const int width = window.width();
    const int height = window.height();
    if (hasTwoColumns(*this)) {
        const int column = std::min(columnWidth, width * 2 / 5);
        shareOut(window, groups, Qt::Horizontal, width, {{Top, width - column}, {BottomLeft, column}});
        return shareOut(window, groups, Qt::Vertical, height, {{BottomLeft, 55}, {BottomRight, 45}});
    }
    const int side = std::min(sideWidth, width / 3);
    shareOut(window, groups, Qt::Horizontal, width, {{main, width - side}, {Side, side}});
    if (groups.contains(BottomRight))
        shareOut(window, groups, Qt::Horizontal, width - side, {{BottomLeft, 54}, {BottomRight, 46}});
    // The heights of the three rows, by RunShape.
    constexpr std::array<std::array<int, 3>, 4> rows{{{29, 43, 28}, {0, 67, 33}, {50, 0, 50}, {43, 34, 23}}};
    const auto [top, middle, bottom] = low ? std::array{70, 30, 0}
                                       : shape == RunShape::ManySteps && std::ranges::count(leading, "timeline") > 0
                                           ? std::array{26, 49, 25}
                                           : rows.at(static_cast<std::size_t>(shape));
    shareOut(window, groups, Qt::Vertical, height, {{Top, top}, {Middle, middle}, {BottomLeft, bottom}});
}

} // namespace hw
