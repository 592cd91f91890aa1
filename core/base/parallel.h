#pragma once

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace hw {

/// The CPUs that this process may use, or the number that the user chose.
std::size_t coreCount();
/// 0 takes the choice back.
void setCoreCount(std::size_t count);

/// Among how many threads to share the work on so many items: a thread of its own pays only for many.
inline std::size_t partsFor(std::size_t items) {
    constexpr std::size_t worthAThread = 10'000;
    constexpr std::size_t most = 8;
    return items < 2 * worthAThread ? 1 : std::min({items / worthAThread, coreCount(), most});
}

/// How to start work on so many items beside other work.
inline std::launch launchFor(std::size_t items) {
    return partsFor(items) == 1 ? std::launch::deferred : std::launch::async | std::launch::deferred;
}

/// Calls `work(part)` for all parts at once, the first on this thread, and waits for them.
template <class Work> void forEachPart(std::size_t parts, const Work& work) {
    std::vector<std::future<void>> others;
    for (std::size_t part = 1; part < parts; ++part) others.push_back(std::async(work, part));
    work(std::size_t{0});
    for (std::future<void>& other : others) other.get();
}

/// Runs the work on this thread and on the other cores, `most` times at most, and waits for all.
template <class Work> void onEachCore(std::size_t most, const Work& work) {
    forEachPart(std::min(most, coreCount()), [&](std::size_t) { work(); });
}

} // namespace hw
