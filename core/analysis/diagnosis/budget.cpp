#include "core/analysis/diagnosis/budget.h"

#include "core/analysis/steps/join.h"

namespace hw {
namespace {

void add(Budget& budget, Budget::Use use, std::optional<Bytes> bytes, std::optional<Category> category = std::nullopt) {
    if (bytes > Bytes()) budget.parts.push_back({use, category, *bytes});
}

void addState(Budget& budget, const MemoryState& state) {
    for (const CategoryName& each : categories)
        add(budget, Budget::Use::Allocated, state.categories[each.category], each.category);
    add(budget, Budget::Use::Rounding, state.rounding);
    add(budget, Budget::Use::PendingFrees, state.pendingFrees);
    add(budget, Budget::Use::FreePieces, state.freePieces);
    add(budget, Budget::Use::Stranded, state.stranded);
    add(budget, Budget::Use::GraphPools, state.graphPools);
    add(budget, Budget::Use::FreeSegments, state.freeSegments);
    add(budget, Budget::Use::Cached, state.otherCache);
    if (state.partial) budget.notes.push_back({Budget::NoteKind::StartsLate, {}});
    budget.sleeping = state.sleeping;
    if (state.sleeping > Bytes()) budget.notes.push_back({Budget::NoteKind::PoolsAsleep, {{"size", state.sleeping}}});
}

void addMessage(Budget& budget, const Failure& failure) {
    add(budget, Budget::Use::Allocated, failure.allocatedOnGpu());
    if (failure.reservedOnGpu()) add(budget, Budget::Use::Cached, *failure.reservedOnGpu() - *failure.allocatedOnGpu());
    budget.sleeping = failure.sleeping();
    if (budget.sleeping > Bytes())
        budget.notes.push_back({Budget::NoteKind::CountsMoreThanHeld, {{"size", budget.sleeping}}});
}

/// What the allocator does not hold. The GPU's size is rounded, and the remainder takes up that error.
void addRestOfGpu(Budget& budget, const Failure& failure) {
    const MemoryFigures& figures = failure.figures;
    if (!figures.reserved()) {
        if (budget.capacity && figures.free && figures.allocated)
            budget.notes.push_back({Budget::NoteKind::RestUnknown, {}});
    } else if (!budget.capacity || !figures.free) {
        add(budget, Budget::Use::OutsideAllocator, failure.outsideAllocator());
    } else {
        const Bytes others = failure.otherProcesses().value_or(Bytes());
        add(budget, failure.otherProcesses() ? Budget::Use::OutsideAllocator : Budget::Use::OutsideOrOther,
            *budget.capacity - *figures.free - others - budget.used());
        add(budget, Budget::Use::OtherProcesses, others);
        if (figures.thisProcessInferred) budget.notes.push_back({Budget::NoteKind::ProcessInferred, {}});
    }
    if (budget.parts.empty()) return;
    if (figures.free)
        add(budget, Budget::Use::Free, figures.free);
    else if (budget.capacity)
        add(budget, Budget::Use::NotReserved, *budget.capacity - budget.used());
}

void noteCapacity(Budget& budget) {
    if (budget.parts.empty()) return;
    if (!budget.capacity)
        budget.notes.push_back({Budget::NoteKind::GpuSizeUnknown, {}});
    else if (const Bytes surplus = budget.used() - *budget.capacity; surplus > printingError(*budget.capacity) * 4)
        budget.notes.push_back({Budget::NoteKind::CountsMoreThanGpu, {{"size", surplus}}});
}

} // namespace

Bytes Budget::used() const {
    Bytes total;
    for (const Part& part : parts)
        if (part.isUsed()) total += part.bytes;
    return total;
}

Budget budgetAt(const MemoryState& state, std::optional<Bytes> capacity) {
    Budget budget;
    budget.capacity = capacity;
    addState(budget, state);
    if (capacity && !state.partial && !budget.parts.empty())
        add(budget, Budget::Use::NotReserved, *capacity - budget.used());
    noteCapacity(budget);
    return budget;
}

Budget budgetAt(const Failure& failure, std::optional<Bytes> capacity) {
    Budget budget;
    budget.failedRequest = failure.figures.requested;
    budget.capacity = failure.figures.capacity ? failure.figures.capacity : capacity;
    budget.usable = failure.usable();
    // If more is asleep than the trace can point to, its categories are not what was on the GPU.
    if (failure.sleepingIsTraced())
        addState(budget, failure.traced->state);
    else
        addMessage(budget, failure);
    addRestOfGpu(budget, failure);
    noteCapacity(budget);
    return budget;
}

} // namespace hw
