#pragma once

#include "core/readers/pickle/value.h"

#include <memory>
#include <vector>

namespace hw::pickle {

/// The values that later opcodes may fetch again. A large file has more slots than events, so they come in pages and
/// take four bytes each. The few values that need more lie beside their page.
class Memo {
public:
    [[nodiscard]] std::size_t size() const { return m_size; }

    [[gnu::always_inline]] Value operator[](std::size_t slot) const {
        const Page& page = m_pages[slot / pageSlots];
        Value value;
        value.m_bits = page.cells[slot % pageSlots];
        return value.is(Value::Kind::Elsewhere) ? page.wide[value.payload()] : value;
    }
    [[gnu::always_inline]] void add(Value value) {
        if (m_size % pageSlots == 0) addPage();
        Page& page = m_pages.back();
        page.cells[m_size++ % pageSlots] = page.cellFor(value);
    }
    void replace(std::size_t slot, Value value);

    /// Whether a file has stored twice in one slot, which Python's pickler never does.
    bool overwritten = false;

private:
    static constexpr std::size_t pageSlots = std::size_t{1} << 22;
    struct Page {
        std::unique_ptr<std::uint32_t[]> cells;
        std::vector<Value> wide;

        std::uint32_t cellFor(Value value) {
            return value.m_bits <= UINT32_MAX ? static_cast<std::uint32_t>(value.m_bits) : putAside(value);
        }
        std::uint32_t putAside(Value value);
    };
    void addPage();

    std::vector<Page> m_pages;
    std::size_t m_size = 0;
};

} // namespace hw::pickle
