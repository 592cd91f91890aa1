#pragma once

#include "core/frameworks/running.h"
#include "core/output/wording/phrase.h"

namespace hw {

/// Its key in the JSON, and words that can follow "ran out of memory".
Phrase phraseOf(Activity activity);

} // namespace hw
