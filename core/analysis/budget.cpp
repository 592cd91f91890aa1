#include "core/analysis/budget.h"

namespace hw {
namespace {

struct UseName {
    std::string_view key;
    std::string_view label;
};
constexpr std::array<UseName, 5> useNames{{{"allocated", "Allocated"},
                                           {"cached", "Cached"},
                                           {"outside_allocator", "Outside PyTorch"},
                                           {"other_processes", "Other processes"},
                                           {"outside_or_other_processes", "Outside PyTorch or other processes"}}};

void add(Budget& budget, Budget::Use use, std::optional<Bytes> bytes, std::optional<Category> category = std::nullopt) {
    if (bytes > Bytes()) budget.parts.push_back({use, category, *bytes});
}

} // namespace

std::string_view Budget::Part::key() const {
    return category ? nameOf(*category).key : useNames[static_cast<std::size_t>(use)].key;
}

std::string_view Budget::Part::label() const {
    return category ? nameOf(*category).label : useNames[static_cast<std::size_t>(use)].label;
}

Bytes Budget::used() const {
    Bytes total;
    for (const Part& part : parts) total += part.bytes;
    return total;
}

Budget budgetAt(const MemoryState& state) {
    Budget budget;
    for (const CategoryName& each : categories)
        add(budget, Budget::Use::Allocated, state.categories[each.category], each.category);
    add(budget, Budget::Use::Cached, state.reserved - state.allocated);
    return budget;
}

Budget budgetAt(const Failure& failure) {
    const MemoryFigures& figures = failure.figures;
    Budget budget = failure.traced ? budgetAt(failure.traced->state) : Budget();
    if (!failure.traced) {
        add(budget, Budget::Use::Allocated, figures.allocated);
        add(budget, Budget::Use::Cached, figures.reservedUnallocated);
    }
    if (failure.outsideAllocator()) {
        add(budget, Budget::Use::OutsideAllocator, failure.outsideAllocator());
        add(budget, Budget::Use::OtherProcesses, failure.otherProcesses());
    } else if (figures.capacity && figures.free && figures.reserved()) {
        add(budget, Budget::Use::OutsideOrOther, *figures.capacity - *figures.free - *figures.reserved());
    }
    budget.failedRequest = figures.requested;
    budget.capacity = figures.capacity;
    budget.usable = failure.usable();
    return budget;
}

} // namespace hw
