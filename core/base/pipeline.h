#pragma once

#include "core/base/parallel.h"

#include <deque>
#include <utility>

namespace hw {

/// Keeps the cores busy with input that must be taken in order. On other threads, `fill(slot)` puts the next piece into
/// a slot or returns false, one piece at a time, and `work(slot)` follows. On this thread, which sets the pace,
/// `take(slot)` gets the result. Slots are used again and again.
template <class Slot, class Fill, class Work, class Take> void runPipeline(Fill fill, Work work, Take take) {
    const auto prepare = [&](Slot& slot, std::future<bool> lastWasFilled, std::promise<bool> isFilled) {
        const bool filled = (!lastWasFilled.valid() || lastWasFilled.get()) && fill(slot);
        isFilled.set_value(filled);
        if (filled) work(slot);
        return filled;
    };
    constexpr std::size_t mostSlots = 8;
    const std::size_t cores = coreCount();
    const std::size_t count = std::min(cores + 2, mostSlots);
    std::deque<Slot> slots;
    std::deque<std::future<bool>> running; // after the slots, so that an exception waits for the work on them
    std::future<bool> lastWasFilled;
    for (std::size_t taken = 0;; ++taken) {
        const bool alone = taken < 2 || cores == 1; // a small input starts no thread
        while (running.size() < (alone ? 1 : count)) {
            const std::size_t piece = taken + running.size();
            Slot& slot = piece < count ? slots.emplace_back() : slots[piece % count];
            std::promise<bool> isFilled;
            std::future<bool> turn = std::exchange(lastWasFilled, isFilled.get_future());
            running.push_back(std::async(alone ? std::launch::deferred : std::launch::async | std::launch::deferred,
                                         prepare, std::ref(slot), std::move(turn), std::move(isFilled)));
        }
        if (!running.front().get()) return;
        running.pop_front();
        take(slots[taken % count]);
    }
}

} // namespace hw
