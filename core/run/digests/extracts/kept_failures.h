#pragma once

#include "core/model/failure.h"

namespace hw {

/// Keeps their figures, frames and exceptions' types. Of messages and source lines, only what decides a verdict stays.
void keepWhatIsRead(std::span<LoggedFailure> failures);

} // namespace hw
