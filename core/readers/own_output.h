#pragma once

#include <string>
#include <string_view>

namespace hw {

/// The first words of the text report, and the software named in a picture.
constexpr std::string_view reportSignature = "Highwater report";

/// The key that marks a workspace. Its value is the version.
constexpr const char* workspaceKey = "highwater_workspace";

/// The first bytes of a bundle. Its version follows.
constexpr std::string_view bundleSignature = "\x89Highwater bundle ";

/// People save reports into the run's folder. Read back as a log, one would add the failure that it quotes.
bool isOwnOutput(std::string_view head);

/// Its keys may be in any order.
bool isWorkspace(std::string_view head);

/// What the two above need of a file. Empty if it is no regular file, or cannot be read.
std::string headOfFile(const std::string& path);

/// Throws FileError if the file is a workspace. Unlike Highwater's other output, its notes cannot be made again.
void refuseToOverwriteWorkspace(const std::string& path);

} // namespace hw
