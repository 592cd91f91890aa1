#pragma once

#include "core/analysis/table/step_table.h"
#include "tests/support/trace_writer.h"

namespace hw::test {

/// Writes the requests of a language model of three layers in half precision, with 4 rows of 256 tokens.
class TinyModel {
public:
    static constexpr std::int64_t layers = 3;
    static constexpr std::int64_t rows = 4;
    static constexpr std::int64_t tokens = rows * 256;
    static constexpr std::int64_t width = 768;
    static constexpr std::int64_t vocabulary = 32'000;
    static constexpr Bytes hidden{tokens * width * 2};
    static constexpr Bytes scores{rows * 12 * 256 * 256 * 2};
    static constexpr Bytes logits{tokens * vocabulary * 2};

    enum class Gradients : std::uint8_t { On, Off };

    /// Allocates the weights.
    TinyModel();

    /// `caller` is the stack of the call. With fewer layers than all, it ends after them.
    void forward(const std::string& caller, Gradients gradients = Gradients::On, std::int64_t layersRun = layers);
    /// A request of the next layer fails.
    void failInLayer(const std::string& caller);
    /// Frees all that the forward passes saved, and makes the gradients or adds to them.
    void backward();
    /// Adam's step, and `zero_grad`.
    void update();
    /// Frees what the forward passes saved, as a loop does that skips a batch.
    void dropSaved();

    /// Of the trace so far.
    const StepTable& table();

    TraceWriter trace;
    Bytes embedded = hidden; ///< the result of its embedding

private:
    std::vector<Bytes> m_weights;
    std::vector<std::pair<Address, Bytes>> m_saved;
    std::vector<Address> m_gradients;
    bool m_hasState = false;
    HistoryPtr m_history;
    LoggedSteps m_logged;
    std::unique_ptr<const StepTable> m_table;
};

} // namespace hw::test
