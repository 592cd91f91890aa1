#include "core/analysis/diagnosis/memory_need.h"

#include "core/analysis/diagnosis/failure_context.h"

namespace hw {

MemoryNeed memoryNeedOf(const Analysis& analysis) {
    const DeviceDigest* device = analysis.device();
    MemoryNeed need{.available = availableMemoryOf(analysis, device)};
    if (device != nullptr && device->remedies && !analysis.failedOutsideTraces()) {
        need.bytes = device->remedies->demand;
        need.isLowerBound = !device->remedies->wholeStep;
        if (const TracedFailure* failure = device->decidingFailure(); failure != nullptr && failure->trials)
            need.available = failure->trials->available;
    } else if (const Failure* failure = analysis.failure(); failure != nullptr) {
        need.isLowerBound = true;
        if (failure->figures.allocated && failure->figures.requested)
            need.bytes = *failure->figures.allocated + *failure->figures.requested;
    }
    return need;
}

} // namespace hw
