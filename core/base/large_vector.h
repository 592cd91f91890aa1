#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

namespace hw {

/// Asks for huge pages in memory that is about to be filled. Faults on small ones would take a third of a load.
void preferHugePages(void* start, std::size_t bytes);

/// The C library keeps freed memory for the thread that had it, which spares simulations most of their page faults.
/// After large work, nothing would use it again.
void giveBackFreedMemory();

template <class T> struct HugePageAllocator : std::allocator<T> {
    HugePageAllocator() = default;
    template <class Other> HugePageAllocator(const HugePageAllocator<Other>& /*other*/) {}

    T* allocate(std::size_t count) {
        T* start = std::allocator<T>::allocate(count);
        preferHugePages(start, count * sizeof(T));
        return start;
    }
};

/// For one that is often copied.
template <class T> using LargeVector = std::vector<T, HugePageAllocator<T>>;

template <class T> void reserveLarge(std::vector<T>& values, std::size_t count) {
    if (count <= values.capacity()) return;
    std::vector<T> larger;
    larger.reserve(count);
    preferHugePages(larger.data(), count * sizeof(T));
    larger.insert(larger.end(), values.begin(), values.end());
    values.swap(larger);
}

template <class T> std::vector<T> largeVector(std::size_t count, T value = {}) {
    std::vector<T> values;
    reserveLarge(values, count);
    values.assign(count, value);
    return values;
}

} // namespace hw
