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
    copies.reserve(made.size());
    const Tick first = made.front().born;
    const Tick limit = made.back().born + 1;
    const auto moved = [&](Tick old) { return tick - 0.5 + 0.25 * (old - first) / (limit - first); };
    for (const Tensor& tensor : made)
        copies.push_back(tensor.during(moved(tensor.born), tensor.dies <= limit ? moved(tensor.dies) : tensor.dies));
    return copies;
}

} // namespace hw
