#pragma once

#include "app/commands/command.h"
#include "core/output/text/report_text.h"
#include "widgets/state/selection.h"

namespace hw {

/// The panels that a report has unless the user chooses others.
std::vector<std::string> defaultPanels(const ReportSubject& subject);
QString titleOfPanel(std::string_view key);

struct ReportContents : ReportText {
    /// The call-outs on all plots, the user's notes among them, in the order of their numbers.
    std::vector<Note> callouts;
};

/// The selection must be settled.
ReportContents reportContentsOf(const Selection& selection, std::span<const Note> notes, const ReportOptions& options);

} // namespace hw
