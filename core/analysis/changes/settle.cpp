#include "core/analysis/changes/program.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

namespace hw {
namespace {

bool takesPart(const Tensor& tensor) { return tensor.size > Bytes(); }

/// In order of birth, without those that are out.
void mergeIn(LargeVector<Tensor>& tensors, std::span<const Tensor> added) {
    std::erase_if(tensors, std::not_fn(takesPart));
    const auto unsorted = std::ranges::is_sorted_until(tensors, {}, &Tensor::born);
    LargeVector<Tensor> sorted;
    if (unsorted != tensors.end() || !std::ranges::is_sorted(added, {}, &Tensor::born)) {
        sorted.reserve(static_cast<std::size_t>(tensors.end() - unsorted) + added.size());
        sorted.assign(unsorted, tensors.end());
        sorted.insert(sorted.end(), added.begin(), added.end());
        std::ranges::stable_sort(sorted, {}, &Tensor::born);
        added = sorted;
    }
    if (added.empty()) return;
    LargeVector<Tensor> all;
    all.reserve(tensors.size() + added.size());
    std::ranges::merge(std::span(tensors.begin(), unsorted), added | std::views::filter(takesPart),
                       std::back_inserter(all), {}, &Tensor::born, &Tensor::born);
    tensors = std::move(all);
}

/// Counts the births before a tick.
class Births {
public:
    Births(std::span<const Tensor> tensors, std::size_t wholeTicks) : m_ticks(tensors.size()), m_before(wholeTicks) {
        std::ranges::transform(tensors, m_ticks.begin(), &Tensor::born);
        for (std::uint32_t tick = 0, count = 0; tick < wholeTicks; ++tick) {
            while (count < m_ticks.size() && m_ticks[count] < static_cast<Tick>(tick)) ++count;
            m_before[tick] = count;
        }
    }

    std::size_t before(Tick tick) {
        if (tick >= 0 && tick < static_cast<Tick>(m_before.size()))
            if (const auto whole = static_cast<std::size_t>(tick); static_cast<Tick>(whole) == tick)
                return m_before[whole];
        // Neighbours end near each other, so the search widens from one of the last two answers.
        std::swap(m_last[0], m_last[1]);
        if (distance(m_last[1], tick) < distance(m_last[0], tick)) std::swap(m_last[0], m_last[1]);
        std::span<const Tick> near;
        for (std::size_t reach = 8;
             near.size() < m_ticks.size() && (near.empty() || near.front() >= tick || near.back() < tick); reach *= 8) {
            const std::size_t first = m_last[0] - std::min(reach, m_last[0]);
            near = std::span(m_ticks).subspan(first, std::min(2 * reach, m_ticks.size() - first));
        }
        return m_last[0] =
                   static_cast<std::size_t>(std::to_address(std::ranges::lower_bound(near, tick)) - m_ticks.data());
    }

private:
    [[nodiscard]] Tick distance(std::size_t index, Tick tick) const {
        return std::abs(m_ticks[std::min(index, m_ticks.size() - 1)] - tick);
    }

    LargeVector<Tick> m_ticks;
    std::vector<std::uint32_t> m_before;
    std::array<std::size_t, 2> m_last{};
};

} // namespace

void Program::settle(std::span<const Tensor> added) {
    const std::size_t ticks = tensors.size() + 1;
    mergeIn(tensors, added);
    Births births(tensors, ticks);
    for (BatchPass& pass : passes) pass.first = pass.backward = pass.limit = 0;
    Tick next = 0;
    for (Tensor& tensor : tensors) {
        tensor.born = next++;
        if (tensor.dies != endless) tensor.dies = std::max(next, static_cast<Tick>(births.before(tensor.dies)));
        if (tensor.pass == Tensor::none) continue;
        BatchPass& pass = passes[static_cast<std::size_t>(tensor.pass)];
        if (pass.limit == 0) pass.first = tensor.born;
        const bool undoes = tensor.work == Work::Backward || tensor.work == Work::Recompute;
        if (pass.backward == pass.limit) pass.backward = undoes ? tensor.born : next;
        pass.limit = next;
    }
}

} // namespace hw
