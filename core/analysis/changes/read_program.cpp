#include "core/analysis/changes/complete.h"

#include <algorithm>

namespace hw {
namespace {

class ProgramReader {
public:
    ProgramReader(const StepTable& table, const PlayedOut& requests)
        : m_table(table), m_history(table.history), m_requests(requests) {}

    Program read() {
        const Workload& workload = m_requests.workload;
        m_program = {.history = &m_history, .start = workload.start, .segments = workload.segments};
        m_program.ending = m_requests.ending;
        m_program.hasWholeSteps = m_requests.ending != Ending::Unknown;
        m_program.unexplained = m_requests.unexplained;
        m_program.tensors.reserve(workload.requests.size());
        std::vector<std::size_t> indices(workload.requests.size());
        for (std::size_t i = 0; i < workload.inherited; ++i) {
            indices[i] = i;
            add(idAt<RequestId>(i), m_table.factsOfBlockAlone(workload.requests[idAt<RequestId>(i)].origin));
        }
        for (const auto [kind, id] : workload.operations) {
            const auto now = static_cast<Tick>(m_program.tensors.size());
            if (kind == Operation::Kind::EmptyCache) {
                m_program.tensors.push_back({Bytes(1), now, now + 1, Use::EmptyCache});
            } else if (kind == Operation::Kind::Allocate) {
                indices[indexOf(id)] = m_program.tensors.size();
                addMade(id);
            } else {
                end(m_program.tensors[indices[indexOf(id)]], kind, now);
            }
        }
        for (const Found& found : m_found) m_program.passes.push_back(describe(found));
        m_program.settle();
        return std::move(m_program);
    }

private:
    /// A pass of the program. In a failed step it is partly recorded, and partly like one of a whole step.
    struct Found {
        const StepSummary* step = nullptr;
        const Pass* own = nullptr;
        const Pass* like = nullptr;
        double scale = 0;
        std::size_t layers = 0; ///< so far
    };

    Tensor& add(RequestId id, const BlockFacts& facts) {
        const Request& request = m_requests.workload.requests[id];
        Tensor& tensor = m_program.tensors.emplace_back(
            Tensor{request.size, static_cast<Tick>(m_program.tensors.size()), endless, facts.use, facts.work,
                   facts.part, facts.rule.power, facts.workspace});
        tensor.fixedBytes = facts.rule.fixedBytes;
        tensor.request = static_cast<const RequestSource&>(request);
        tensor.stack = request.origin == noAllocation ? m_history.events().stack[request.event]
                                                      : m_history.stackOf(request.origin);
        return tensor;
    }

    static void end(Tensor& tensor, Operation::Kind kind, Tick now) {
        if (kind == Operation::Kind::Release) tensor.waits = UINT32_MAX;
        if (kind == Operation::Kind::Free && tensor.waits == UINT32_MAX)
            tensor.waits = static_cast<std::uint32_t>(now - tensor.dies);
        tensor.dies = std::min(tensor.dies, now);
    }

    const StepFacts& factsAround(AllocId block) {
        if (m_facts == nullptr || !m_facts->blocks.contains(block)) m_facts = &m_table.around(block);
        if (!m_program.halfPrecision) m_program.halfPrecision = m_facts->halfPrecision.value();
        return *m_facts;
    }

    void addMade(RequestId id) {
        const Request& request = m_requests.workload.requests[id];
        const auto scale = m_requests.scales.find(id);
        const bool recorded = request.origin != noAllocation && scale == m_requests.scales.end();
        Tensor& tensor = add(id, request.origin == noAllocation ? m_table.factsOfFailure(request.event)
                                                                : factsAround(request.origin)[request.origin]);
        if (const auto surplus = m_requests.surpluses.find(id); surplus != m_requests.surpluses.end())
            tensor.surplus = surplus->second;
        const Pass* own = recorded ? factsAround(request.origin).passOf(request.origin) : nullptr;

        // A whole pass shows the parts and the layers better than one that is cut short.
        const auto model = m_requests.models.find(id);
        const AllocId block = model == m_requests.models.end() ? request.origin : model->second;
        const Pass* like = block == noAllocation ? nullptr : factsAround(block).passOf(block);
        if (block != noAllocation && block != request.origin && tensor.work == Work::Forward) {
            const BlockFacts& whole = factsAround(block)[block];
            if (whole.part != ModelPart::Other) tensor.part = whole.part;
            if (whole.part == ModelPart::AttentionScores) tensor.power = whole.rule.power;
        }
        if (!enter(tensor, own, like, request.origin == noAllocation)) return;
        if (like != nullptr) follow(*like, block);
        Found& found = m_found.back();
        const bool measuresBatch = tensor.work == Work::Forward || !m_history.recording.has.stacks;
        if (scale != m_requests.scales.end() && measuresBatch) found.scale = std::max(found.scale, scale->second);
        tensor.pass = static_cast<std::int32_t>(m_found.size()) - 1;
        if (tensor.work == Work::Forward) tensor.layer = m_layer;
    }

    /// Begins a pass if the tensor does. Returns whether it lies in one.
    bool enter(const Tensor& tensor, const Pass* own, const Pass* like, bool failsAlone) {
        const StepSummary* step = m_table.stepAt(tensor.request.event);
        const Found* last = !m_found.empty() && m_found.back().step == step ? &m_found.back() : nullptr;
        if (own == nullptr && like == nullptr) return failsAlone && last != nullptr && tensor.work != Work::Optimizer;
        if (last == nullptr || !((own != nullptr && own == last->own) || (like != nullptr && like == last->like))) {
            m_found.push_back({step});
            m_layer = Tensor::none;
            m_inLayer = nullptr;
        }
        if (own == nullptr) return true;
        m_found.back().own = own;
        m_found.back().scale = std::max(m_found.back().scale, own->batch.scale);
        return true;
    }

    void follow(const Pass& like, AllocId block) {
        if (m_found.back().like != &like) joinEarlier(like, block);
        m_found.back().like = &like;
        const Layer* layer = like.kind == PassKind::Generation ? nullptr : like.layerOf(block);
        if (layer == std::exchange(m_inLayer, layer)) return;
        if (layer != nullptr) ++m_found.back().layers;
        m_layer = layer == nullptr ? Tensor::none
                  : layer->number  ? static_cast<std::int32_t>(*layer->number - 1)
                                   : Tensor::ofOtherModel + static_cast<std::int32_t>(layer - like.layers.data());
    }

    /// Without its backward pass, nothing showed that a failed step's calls of several models were one pass.
    void joinEarlier(const Pass& like, AllocId block) {
        const auto earlier = static_cast<std::size_t>(
            std::ranges::count_if(like.layers, [&](const Layer& layer) { return layer.blocks.limit <= block; }));
        while (m_found.size() > 1 && m_found.back().layers < earlier && m_found.end()[-2].step == m_found.back().step) {
            const Found last = m_found.back();
            m_found.pop_back();
            Found& joined = m_found.back();
            joined = {last.step, joined.own, nullptr, std::max(joined.scale, last.scale), joined.layers + last.layers};
            for (Tensor& tensor : m_program.tensors)
                tensor.pass = std::min(tensor.pass, static_cast<std::int32_t>(m_found.size()) - 1);
        }
    }

    [[nodiscard]] BatchPass describe(const Found& found) const {
        const Pass& pass = found.like != nullptr ? *found.like : *found.own;
        const MicroBatch batch =
            &pass == found.own ? pass.batch
                               : m_table.batchLike(pass, found.step, found.scale,
                                                   found.own != nullptr ? found.own->batch.rows.value() : std::nullopt);
        return {pass.kind,
                found.step,
                pass.layerCount(),
                batch.scale,
                batch.tokens,
                batch.rows.value(),
                batch.samples.value(),
                batch.samplesOfStep,
                batch.unpadded,
                batch.largestSample,
                found.own != nullptr && found.own->cutShort,
                pass.kind == PassKind::Generation && m_history.optimizer.spans.empty()};
    }

    const StepTable& m_table;
    const History& m_history;
    const PlayedOut& m_requests;
    Program m_program;
    const StepFacts* m_facts = nullptr;
    std::vector<Found> m_found;
    const Layer* m_inLayer = nullptr;
    std::int32_t m_layer = Tensor::none;
};

} // namespace

Program readProgram(const StepTable& table, const PlayedOut& requests) { return ProgramReader(table, requests).read(); }

} // namespace hw
