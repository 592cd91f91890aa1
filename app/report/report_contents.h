#pragma once

#include "app/commands/command.h"
#include "widgets/state/selection.h"

namespace hw {

/// The panels that a report has unless the user chooses others.
std::vector<std::string> defaultPanels(const ReportSubject& subject);
QString titleOfPanel(std::string_view key);

/// A part of a report, from which both the page and the Markdown are made.
struct ReportSection {
    enum class Marks : std::uint8_t { Bullets, Numbers, Callouts };

    std::string heading;
    std::string figure; ///< "budget", the key of a view, or nothing
    std::vector<std::string> items;
    Marks marks = Marks::Bullets;
    std::size_t firstNumber = 1;
    /// For each item, or for none.
    std::vector<std::string> code = {};
};

struct ReportContents {
    std::string headline; ///< empty without the verdict
    std::string cause;
    std::vector<ReportSection> sections;
    /// The call-outs on all plots, the user's notes among them, in the order of their numbers.
    std::vector<Note> callouts;
};

/// The selection must be settled.
ReportContents reportContentsOf(const Selection& selection, std::span<const Note> notes, const ReportOptions& options);

} // namespace hw
