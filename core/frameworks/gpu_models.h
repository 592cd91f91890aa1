#pragma once

#include "core/model/units.h"

#include <span>
#include <string_view>

namespace hw {

struct GpuModel {
    std::string_view name;
    Bytes capacity; ///< the least that PyTorch has been seen to report; it varies by 1 or 2%
};

/// Smallest first.
std::span<const GpuModel> gpuModels();

/// Case, blanks, dashes and the words that drivers add do not matter, nor a suffix that is the GPU's size. Null if
/// unknown.
const GpuModel* findGpuModel(std::string_view name);

/// A GPU's bytes, from its name or from a size of at least 1 GiB.
std::optional<Bytes> gpuSizeFrom(std::string_view text);

/// The smallest of the GPUs in widest use that holds so much.
std::optional<GpuModel> smallestUsualGpu(Bytes needed);

} // namespace hw
