#pragma once

#include "core/analysis/structure/size_model.h"

namespace hw {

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
