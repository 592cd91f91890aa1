#pragma once

#include <string_view>

namespace hw {

/// The first words of the text report, and the software named in a picture.
constexpr std::string_view reportSignature = "Highwater report";

/// People save reports into the run's folder. Read back as a log, one would add the failure that it quotes.
bool isOwnOutput(std::string_view head);

} // namespace hw
