#pragma once

#include "core/analysis/structure/batches.h"
#include "core/analysis/structure/size_law.h"
#include "core/analysis/trace/statistics.h"

namespace hw {

enum class Growth : std::uint8_t { Unknown, Constant, Linear, Quadratic };

/// How a batch's size compares with those of the batches before it that ran the same code.
struct BatchComparison {
    OutlierScore score;
    std::optional<Tokens> tokens; ///< with padding
    /// What the median step allocates on top of what it starts with.
    std::optional<Bytes> usualRise;
};

/// A history, with how each of its requests would change with the batch.
class SizeModel {
public:
    SizeModel(const History& recorded, std::vector<StepSpan> spans);

    const History& history;
    const std::vector<StepSpan> steps;
    const Batches batches;

    struct Resized {
        Bytes size;
        int power = 0;
        bool byRule = false;   ///< else by its category: activations and logits are taken to be linear
        double fixedBytes = 0; ///< of a size that grows
    };
    /// What a request of a batch of one scale would be at another.
    [[nodiscard]] Resized resize(StackId stack, Category category, Bytes size, double from, double to) const;
    /// Only what the trace shows, or the category settles. The batch may be null.
    [[nodiscard]] Growth growthOf(StackId stack, Category category, Bytes size, const Batch* batch) const;
    [[nodiscard]] const SizeLaw& law() const { return m_law; }

    /// The batch under way at an event, or null.
    [[nodiscard]] const Batch* batchAt(EventId event) const;
    /// The scale of the largest batch of the same kind in each earlier step. If those steps are few, as those that
    /// evaluate are, of each earlier batch of that kind.
    [[nodiscard]] std::vector<double> scalesBefore(const Batch& batch) const;
    /// Nothing if no earlier batch ran the same code. The tokens are left out.
    [[nodiscard]] std::optional<BatchComparison> compare(const Batch& batch) const;

private:
    void learn(std::vector<const Batch*> ofOneKind);

    SizeLaw m_law;
    std::set<Bytes> m_parameterSizes;
};

/// The batch of a whole step that stands where the failing one does, or null. The first micro-batch differs from the
/// others, as it makes the gradients, and so does the first step, which makes the optimizer's state.
const Batch* usualBatchFor(const SizeModel& sizes, const Batch& failing);

/// The failing step against a usual one of the same kind, site by site.
struct StepDifference {
    struct Site {
        Frame site;
        Bytes more; ///< than it ever holds in the usual step
    };
    std::vector<Site> sites; ///< the few that grew most
    Bytes more;              ///< of all sites
    /// The peak of the usual step, if it had the failing one's batch.
    Bytes usualNeed;
};

/// Nothing without a usual step, which the first is not.
std::optional<StepDifference> differenceFromUsual(const SizeModel& sizes, EventId failure);

} // namespace hw
