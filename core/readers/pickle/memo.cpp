#include "core/readers/pickle/memo.h"

#include "core/base/large_vector.h"

namespace hw::pickle {

void Memo::addPage() {
    m_pages.push_back({std::make_unique_for_overwrite<std::uint32_t[]>(pageSlots), {}});
    preferHugePages(m_pages.back().cells.get(), pageSlots * sizeof(std::uint32_t));
}

std::uint32_t Memo::Page::putAside(Value value) {
    wide.push_back(value);
    return static_cast<std::uint32_t>(Value(Value::Kind::Elsewhere, wide.size() - 1).m_bits);
}

void Memo::replace(std::size_t slot, Value value) {
    Page& page = m_pages[slot / pageSlots];
    std::uint32_t& cell = page.cells[slot % pageSlots];
    Value former;
    former.m_bits = cell;
    // A slot keeps its place aside, so that a page never has more of those than slots.
    if (former.is(Value::Kind::Elsewhere))
        page.wide[former.payload()] = value;
    else
        cell = page.cellFor(value);
}

} // namespace hw::pickle
