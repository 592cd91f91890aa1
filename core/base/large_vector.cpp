#include "core/base/large_vector.h"

#include <memory>
#include <sys/mman.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace hw {

void preferHugePages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    constexpr std::size_t hugePage = std::size_t{2} << 20;
    if (std::align(hugePage, hugePage, start, bytes) != nullptr)
        ::madvise(start, bytes - bytes % hugePage, MADV_HUGEPAGE);
#endif
}

void giveBackFreedMemory() {
#ifdef __GLIBC__
    ::malloc_trim(0);
#endif
}

} // namespace hw
