#include "tests/support/tiny_model.h"

#include "core/analysis/digest/digest.h"

#include <ranges>

namespace hw::test {
namespace {

std::string inLayer(const std::string& caller, const char* calls) {
    return caller + " /model.py|forward:11 /block.py|forward:" + calls;
}

constexpr const char* firstNorm = "20 /parts.py|rms_norm:1";

} // namespace

TinyModel::TinyModel() : m_weights{Bytes(vocabulary * width * 2)} {
    for (std::int64_t layer = 0; layer < layers; ++layer)
        for (const std::int64_t columns : {std::int64_t{1}, 3 * width, width, std::int64_t{1}, 5 * width, 5 * width})
            m_weights.emplace_back(columns * width * 2);
    for (const Bytes size : m_weights) trace.allocate(size, "main:1 /model.py|__init__:3");
}

void TinyModel::forward(const std::string& caller, Gradients gradients, std::int64_t layersRun) {
    const std::size_t earlier = m_saved.size();
    const auto make = [&](Bytes size, const std::string& calls) {
        m_saved.emplace_back(trace.allocate(size, calls), size);
        // Without gradients, a tensor lasts only as long as it is used.
        if (gradients == Gradients::On || m_saved.size() - earlier <= 2) return;
        trace.free(m_saved[earlier].first);
        m_saved.erase(m_saved.begin() + static_cast<std::ptrdiff_t>(earlier));
    };
    make(embedded, caller + " /model.py|forward:10 /torch/nn/functional.py|embedding:1");
    for (std::int64_t layer = 0; layer < layersRun; ++layer) {
        make(hidden, inLayer(caller, firstNorm));
        make(hidden * 3, inLayer(caller, "21 /parts.py|attention:1"));
        make(scores, inLayer(caller, "21 /parts.py|attention:2 /torch/nn/functional.py|softmax:1"));
        make(hidden, inLayer(caller, "21 /parts.py|attention:3"));
        make(hidden, inLayer(caller, "22 /parts.py|rms_norm:1"));
        make(hidden * 5, inLayer(caller, "23 /parts.py|mlp:1"));
        make(hidden, inLayer(caller, "24"));
    }
    if (layersRun == layers) {
        make(logits, caller + " /model.py|forward:12");
        // Each row's labels lack its first token.
        make(Bytes((tokens - rows) * 8), caller + " /model.py|forward:13 /model.py|loss:1");
        make(logits, caller + " /model.py|forward:13 /model.py|loss:2");
    }
    for (; gradients == Gradients::Off && m_saved.size() > earlier; m_saved.pop_back())
        trace.free(m_saved.back().first);
}

void TinyModel::failInLayer(const std::string& caller) { trace.fail(hidden, inLayer(caller, firstNorm)); }

void TinyModel::backward() {
    const bool adds = !m_gradients.empty();
    trace.free(trace.allocate(logits / 2)); // as where a loss in float32 casts its gradient back
    for (const auto& [address, size] : m_saved | std::views::reverse) {
        const Address gradient = trace.allocate(size);
        trace.free(address);
        trace.free(gradient);
    }
    m_saved.clear();
    for (const Bytes size : m_weights | std::views::reverse) {
        const Address gradient = trace.allocate(size);
        adds ? trace.free(gradient) : m_gradients.push_back(gradient);
    }
    trace.free(trace.allocate(hidden)); // the gradient of the input
}

void TinyModel::update() {
    const std::string step =
        "main:9 /torch/optim/optimizer.py|wrapper:1 /torch/optim/adam.py|step:1 /torch/optim/adam.py|";
    for (const Bytes size : m_weights)
        for (int moment = 0; moment < 2 && !m_hasState; ++moment) trace.allocate(size, step + "_init_group:1");
    m_hasState = true;
    for (const Bytes size : m_weights) trace.free(trace.allocate(size, step + "_single_tensor_adam:1"));
    for (const Address gradient : std::exchange(m_gradients, {})) trace.free(gradient);
}

void TinyModel::dropSaved() {
    for (const auto& [address, size] : std::exchange(m_saved, {})) trace.free(address);
}

const StepTable& TinyModel::table() {
    m_history = trace.history();
    const TrainingLog log;
    m_table =
        tableOf(digest(*m_history, RecordingId{}, {log, m_logged}, Progress()), RecordingId{}, *m_history, m_logged);
    return *m_table;
}

} // namespace hw::test
