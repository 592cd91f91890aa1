#pragma once

#include "core/analysis/explore/blame.h"
#include "core/analysis/explore/block_groups.h"

#include <QColor>

namespace hw {

/// Parts without a colour of their own have that of their category.
QColor colourOfPart(ModelPart part);
/// For sites, streams and sizes, by rank.
QColor colourOfRank(std::size_t rank);

QColor colourOfGroup(const BlockGroups& groups, std::size_t index);
QString labelOfGroup(const BlockGroups& groups, std::size_t index);

/// Of a block that the highlight leaves out.
QColor dimmed(QColor colour);

/// The cause has the only strong colour.
QColor colourOfBlame(const Blame& blame);
QString labelOfBlame(const Blame& blame);
QColor besideBlame(QColor colour);

} // namespace hw
