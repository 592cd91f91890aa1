#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hw {

/// Whether a setting that a log prints is worth keeping, by its name.
bool bearsOnMemory(std::string_view settingPath);

/// Whether a setting is known to change what a run allocates: those, and the model's and the trainer's own.
bool shapesMemory(std::string_view settingPath);

/// The value of such a setting, if it is a number, a switch, or the name of one of that setting's choices. A path, an
/// address or any other text is not.
std::optional<std::string> plainValueOf(std::string_view settingPath, std::string_view value);

/// Those entries of a PYTORCH_ALLOC_CONF string that are known to be PyTorch's. Nothing if none is.
std::optional<std::string> plainAllocatorConf(std::string_view conf);

} // namespace hw
