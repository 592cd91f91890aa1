#pragma once

#include <string_view>

namespace hw {

/// The first words of the text report, and the software named in a picture.
constexpr std::string_view reportSignature = "Highwater report";

/// The first key of a workspace, whose value is its version.
constexpr const char* workspaceKey = "highwater_workspace";

/// People save reports into the run's folder. Read back as a log, one would add the failure that it quotes.
bool isOwnOutput(std::string_view head);

} // namespace hw
