#include "core/analysis/changes/program.h"

#include "core/allocator/rules.h"
#include "core/analysis/trace/thresholds.h"

#include <algorithm>
#include <cmath>

namespace hw {

void Tensor::resize(double ratio) {
    if (size > Bytes()) size = std::max(Bytes(1), size.times(ratio));
    fixedBytes *= static_cast<float>(ratio);
}

Tensor Tensor::during(Tick from, Tick until) const {
    Tensor copy = *this;
    copy.born = from;
    copy.dies = until;
    return copy;
}

void Program::settle(std::span<const Tensor> added) {
    const std::size_t ticks = tensors.size() + 1;
    const auto isOut = [](const Tensor& tensor) { return tensor.size <= Bytes(); };
    std::erase_if(tensors, isOut);
    tensors.reserve(tensors.size() + added.size());
    std::ranges::remove_copy_if(added, std::back_inserter(tensors), isOut);
    const auto unsorted = std::ranges::is_sorted_until(tensors, {}, &Tensor::born);
    std::ranges::stable_sort(unsorted, tensors.end(), {}, &Tensor::born);
    std::ranges::inplace_merge(tensors, unsorted, {}, &Tensor::born);

    std::vector<Tick> births(tensors.size());
    std::ranges::transform(tensors, births.begin(), &Tensor::born);
    // The births before each whole tick. An end between two is looked for among the few in between.
    std::vector<std::uint32_t> earlier(ticks + 2, static_cast<std::uint32_t>(births.size()));
    earlier.front() = 0;
    for (std::uint32_t tick = 0, count = 0; tick < ticks; ++tick) {
        while (count < births.size() && births[count] < static_cast<Tick>(tick)) ++count;
        earlier[tick + 1] = count;
    }
    const auto renumbered = [&](Tick tick) {
        const auto limit = static_cast<std::size_t>(std::clamp(tick + 1, 0.0, static_cast<Tick>(ticks)));
        if (static_cast<Tick>(limit) == tick + 1) return static_cast<Tick>(earlier[limit]);
        return static_cast<Tick>(
            std::lower_bound(births.begin() + earlier[limit], births.begin() + earlier[limit + 1], tick) -
            births.begin());
    };
    for (BatchPass& pass : passes) pass.first = pass.backward = pass.limit = 0;
    Tick next = 0;
    for (Tensor& tensor : tensors) {
        tensor.born = next++;
        if (tensor.dies != endless) tensor.dies = std::max(next, renumbered(tensor.dies));
        if (tensor.pass == Tensor::none) continue;
        BatchPass& pass = passes[static_cast<std::size_t>(tensor.pass)];
        if (pass.limit == 0) pass.first = tensor.born;
        const bool undoes = tensor.work == Work::Backward || tensor.work == Work::Recompute;
        if (pass.backward == pass.limit) pass.backward = undoes ? tensor.born : next;
        pass.limit = next;
    }
}

std::span<Tensor> Program::between(Tick first, Tick limit) {
    const auto indexAt = [this](Tick tick) {
        return static_cast<std::size_t>(std::min(tick, static_cast<Tick>(tensors.size())));
    };
    return std::span(tensors).first(indexAt(limit)).subspan(indexAt(std::min(first, limit)));
}

std::vector<std::span<Tensor>> Program::layersOf(const BatchPass& pass) {
    std::vector<std::span<Tensor>> layers;
    for (Tensor& tensor : forwardOf(pass)) {
        if (tensor.layer == Tensor::none) continue;
        if (layers.empty() || layers.back().front().layer != tensor.layer) layers.emplace_back(&tensor, 1);
        layers.back() = {layers.back().data(), &tensor + 1};
    }
    return layers;
}

bool Program::sharesLineWithNext(const Tensor& tensor) const {
    const auto next = static_cast<std::size_t>(tensor.born) + 1;
    return next < tensors.size() && tensors[next].use != Use::Other && !traitsOf(tensor).path.empty() &&
           (tensors[next].stack == tensor.stack || traitsOf(tensors[next]).path == traitsOf(tensor).path);
}

const Tensor* Program::failedRequest() const {
    const auto fails = [this](const Tensor& tensor) {
        return history->events().action[tensor.request.event] == Action::OutOfMemory;
    };
    const auto last = std::find_if(tensors.rbegin(), tensors.rend(), fails);
    if (last == tensors.rend()) return nullptr;
    // All that follows a failure bears its event.
    return &*std::ranges::find(tensors, last->request.event, [](const Tensor& each) { return each.request.event; });
}

const BatchPass* Program::failingPass() const {
    const Tensor* failed = failedRequest();
    const BatchPass* latest = nullptr;
    for (const BatchPass& pass : failed != nullptr ? std::span(passes) : std::span<const BatchPass>())
        if (pass.first <= failed->born && pass.limit > 0) latest = &pass;
    return latest;
}

bool Program::has(Use use) const { return std::ranges::find(tensors, use, &Tensor::use) != tensors.end(); }

std::map<Bytes, std::int64_t> Program::countOf(Use use) const {
    std::map<Bytes, std::int64_t> counts;
    const Tick moment = passes.empty() ? static_cast<Tick>(tensors.size()) - 1 : passes.back().first;
    for (const Tensor& tensor : tensors)
        if (tensor.use == use && tensor.aliveAt(moment)) ++counts[tensor.size];
    return counts;
}

namespace {

template <class Counts>
std::pair<Bytes, Tick> peakOf(std::span<const Tensor> tensors, Tick first, Tick limit, Counts counts) {
    std::vector<Bytes> freed(tensors.size() + 1);
    Bytes held;
    std::pair<Bytes, Tick> peak;
    for (const Tensor& tensor : tensors) {
        const Bytes size = counts(tensor) ? tensor.size.roundedUpTo(allocator::smallestBlock) : Bytes();
        held += size - freed[static_cast<std::size_t>(tensor.born)];
        if (held > peak.first && tensor.born >= first && tensor.born < limit) peak = {held, tensor.born};
        if (tensor.dies != endless) freed[static_cast<std::size_t>(tensor.dies)] += size;
    }
    return peak;
}

} // namespace

std::pair<Bytes, Tick> Program::peakWithin(Tick first, Tick limit) const {
    return peakOf(tensors, first, limit, [](const Tensor&) { return true; });
}

Bytes Program::peakByPool(bool ofGraphs) const {
    return peakOf(tensors, 0, endless,
                  [&](const Tensor& tensor) { return history->isOfGraph(tensor.request.pool) == ofGraphs; })
        .first;
}

/// A graph's pool is in use all the time. A change resizes it as it does the tensors in it.
Bytes Program::demand() const {
    if (graphPools == Bytes()) return peakWithin(0, endless).first;
    return peakByPool(false) + graphPools.times(inGraphPools > Bytes() ? peakByPool(true) / inGraphPools : 1);
}

Workload Program::workload() const {
    Workload result{.start = start, .segments = segments};
    result.requests.values.reserve(tensors.size());
    result.operations.reserve(2 * tensors.size());
    // For each tick, a chain of what ends before it.
    struct Link {
        Operation operation;
        std::uint32_t next = 0;
    };
    std::vector<Link> links(1);
    links.reserve(tensors.size() + 1);
    std::vector<std::uint32_t> chains(tensors.size());
    const auto addAt = [&](Tick tick, Operation operation) {
        if (tick >= static_cast<Tick>(chains.size())) return;
        links.push_back({operation, std::exchange(chains[static_cast<std::size_t>(tick)],
                                                  static_cast<std::uint32_t>(links.size()))});
    };
    for (const Tensor& tensor : tensors) {
        const RequestId id = result.requests.add({tensor.request, tensor.size});
        for (std::uint32_t link = chains[indexOf(id)]; link != 0; link = links[link].next)
            result.operations.push_back(links[link].operation);
        if (!segments.empty() && result.operations.empty() && isInherited(tensor))
            ++result.inherited;
        else
            result.operations.push_back(
                {tensor.use == Use::EmptyCache ? Operation::Kind::EmptyCache : Operation::Kind::Allocate, id});
        if (tensor.waits > 0) addAt(tensor.dies, {Operation::Kind::Release, id});
        addAt(tensor.dies + tensor.waits, {Operation::Kind::Free, id});
    }
    return result;
}

Tensor* resultOf(std::span<Tensor> made) {
    // A norm makes its statistics after its result.
    constexpr std::size_t lastFew = 3;
    Tensor* result = nullptr;
    std::size_t seen = 0;
    for (auto tensor = made.rbegin(); tensor != made.rend() && seen < lastFew; ++tensor) {
        if (tensor->use != Use::Batch || tensor->dies <= made.back().born + 1) continue;
        ++seen;
        if (result == nullptr || tensor->size > result->size * threshold::resultOverStatistics) result = &*tensor;
    }
    return result;
}

std::vector<Tensor> repeatedBefore(std::span<const Tensor> made, Tick tick) {
    std::vector<Tensor> copies;
    if (made.empty()) return copies;
    const Tick first = made.front().born;
    const Tick limit = made.back().born + 1;
    const auto moved = [&](Tick old) { return tick - 0.5 + 0.25 * (old - first) / (limit - first); };
    for (const Tensor& tensor : made)
        copies.push_back(tensor.during(moved(tensor.born), tensor.dies <= limit ? moved(tensor.dies) : tensor.dies));
    return copies;
}

} // namespace hw
