#pragma once

#include "core/model/recording.h"

namespace hw {

/// A profile has one block for all that is older than it. Each of its gradients stands for a parameter of that size,
/// and for the optimizer's state, so those become blocks of their own.
Recording withOlderBytesDivided(Recording recording);

} // namespace hw
