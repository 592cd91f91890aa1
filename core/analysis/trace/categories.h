#pragma once

#include "core/analysis/trace/history.h"

namespace hw {

/// Each block's category while it is being worked out. What the recorder states is there first, and no inference
/// replaces it.
class Categories {
public:
    Categories(const History& history, const Progress& work);

    Category operator[](AllocId block) const { return m_values[block]; }
    [[nodiscard]] AllocRange ids() const { return m_values.ids(); }
    void infer(AllocId block, Category category) {
        if (!m_stated[indexOf(block)]) m_values[block] = category;
    }
    Column<AllocId, Category> take() { return std::move(m_values); }

    const Progress& progress;       ///< counts the blocks of each pass over all
    std::vector<bool> weightCopies; ///< by block: autocast's

private:
    Column<AllocId, Category> m_values;
    std::vector<bool> m_stated;
};

/// Infers what each block is for. The history needs its replay, stacks and optimizer calls.
Categories categorize(const History& history, const Progress& progress);

/// The category of a request that failed, and so has no lifetime to go by.
Category categoryOfRequest(const History& history, EventId request);

/// A homemade KV cache, by its lifetimes: in each pass, a line replaces every layer's tensor with one that is a token
/// longer.
void markGrowingCaches(const History& history, Categories& result);

/// Tells apart the blocks that one function of FSDP or Megatron makes for different ends.
void sortOutParallelBuffers(const History& history, Categories& result);

/// Finds the blocks that do not outlive the work that made them: what a forward pass does not save for the backward
/// pass, and the scratch of an optimizer, of loading and of saving.
void markTemporaries(const History& history, Categories& result);

/// An optimizer that assigns to `p.data` makes a new block for each parameter. It is what the block was that it
/// replaces.
void markReboundParameters(const History& history, Categories& result);

/// Autocast's copies of the weights are no activations: they do not grow with the batch. They count as temporaries.
void markWeightCopies(const History& history, Categories& result);

/// Null if the recorder did not name this block.
const NamedTensor* tensorIn(const History& history, AllocId block);

/// Made before the recording began, or freed since a wrapped trace lost its request.
inline bool isOldWithoutStack(const History& history, AllocId block) {
    return history.blocks().allocatedAt[block] == startOfRecording && history.stackOf(block) == emptyStack;
}

/// cuBLAS keeps a workspace for each thread that multiplies: the training loop's and the backward pass's.
bool isWorkspace(Bytes size);
/// From PyTorch 2.15 on, each product makes its own, after its result, and frees it at once.
bool isWorkspaceOfProduct(const History& history, AllocId block);
void markWorkspaces(const History& history, Categories& result);

/// How many tensors of a parameter's size the run's optimizer keeps, by its name. Unknown if nothing names it.
std::optional<std::int64_t> statesOfOptimizer(const Recording& recording);

/// Names the old blocks without a stack: by the code that frees them, else by the sizes of the gradients.
/// All other blocks have their categories.
void nameOldBlocks(const History& history, Categories& result);

} // namespace hw
