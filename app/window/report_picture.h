#pragma once

#include "core/run/run.h"

namespace hw {

/// The window's views of what the verdict is about, under a heading, as the bytes of a PNG file.
std::string drawReportPicture(const RunPtr& run);

} // namespace hw
