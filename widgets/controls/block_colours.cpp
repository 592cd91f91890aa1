#include "widgets/controls/block_colours.h"

#include "core/model/format.h"
#include "core/output/wording/model.h"
#include "core/text/text.h"
#include "widgets/controls/theme.h"

// The colours stay apart under each kind of colour blindness, and on both papers: see timeline_test.cpp.
namespace hw {

QColor colourOfPart(ModelPart part) {
    switch (part) {
    case ModelPart::Norm: return {225, 218, 124};
    case ModelPart::Attention: return {111, 207, 205};
    case ModelPart::AttentionScores: return {0, 98, 80};
    case ModelPart::Mlp: return {119, 199, 127};
    case ModelPart::LogitsAndLoss: return theme::colourOf(Category::LogitsAndLoss);
    default: return theme::colourOf(Category::Activations);
    }
}

QColor colourOfRank(std::size_t rank) {
    constexpr std::array<QColor, BlockGroups::mostRanked> hues{
        QColor(9, 101, 198),  QColor(206, 135, 24), QColor(11, 152, 104), QColor(180, 100, 178), QColor(66, 198, 255),
        QColor(255, 210, 72), QColor(94, 46, 214),  QColor(126, 85, 16),  QColor(164, 245, 167)};
    return rank < hues.size() ? hues.at(rank) : QColor(150, 156, 165);
}

QColor colourOfGroup(const BlockGroups& groups, std::size_t index) {
    const BlockGroups::Group& group = groups.groups()[index];
    if (group.part) return colourOfPart(*group.part);
    if (group.category && !group.site) return theme::colourOf(*group.category);
    return colourOfRank(group == BlockGroups::Group() ? BlockGroups::mostRanked : index);
}

QString labelOfGroup(const BlockGroups& groups, std::size_t index) {
    const BlockGroups::Group& group = groups.groups()[index];
    if (group.part) return toQt(capitalized(std::string(labelOf(*group.part))));
    if (group.site)
        return toQt(locationOf(*group.site) + (group.category ? ": " + lowercase(nameOf(*group.category).label) : ""));
    if (group.stream) return QString("Stream %1").arg(indexOf(*group.stream));
    if (group.size) return toQt(formatBytes(*group.size));
    if (!group.category) return "All others";
    const bool hasParts = groups.by() == BlockGroups::By::Module && group.category == Category::Activations;
    return hasParts ? "Other activations" : toQt(nameOf(*group.category).label);
}

QColor dimmed(QColor colour) { return theme::tinted(colour, 0.82); }

QColor colourOfBlame(const Blame& blame) { return blame.failed ? theme::failure : theme::risk; }

QString labelOfBlame(const Blame& blame) {
    constexpr std::array labels{"The failing batch",
                                "The failing step",
                                "Leaked",
                                "Kept results",
                                "The copy",
                                "Weights, gradients and state",
                                "",
                                "Free pieces",
                                "Other processes",
                                "Outside PyTorch"};
    return blame.kind == Blame::Kind::Category ? toQt(nameOf(blame.category).label)
                                               : labels.at(static_cast<std::size_t>(blame.kind));
}

QColor besideBlame(QColor colour) { return theme::tinted(colour, 0.6); }

} // namespace hw
