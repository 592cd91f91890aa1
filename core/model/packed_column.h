#pragma once

#include "core/model/ids.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace hw {

/// Numbers that are added and never changed. Neighbours in a trace are alike, so each page of them keeps only the
/// bits in which they differ. The last page is still being filled, and keeps all.
class PackedNumbers {
public:
    PackedNumbers() { openPage(0); }

    [[nodiscard]] std::size_t size() const { return m_size; }

    [[gnu::always_inline]] std::uint64_t operator[](std::size_t index) const {
        const Page& page = m_pages[index / pageSize];
        const std::size_t bit = index % pageSize * page.width;
        std::uint64_t bits = 0;
        std::memcpy(&bits, reinterpret_cast<const char*>(&m_words[page.firstWord]) + bit / 8, sizeof bits);
        return page.shared | (bits >> bit % 8 & page.mask) << page.shift;
    }

    /// Asks `next(i)` for each of so many numbers, in order.
    template <class Next> void add(std::size_t count, Next next) {
        for (std::size_t done = 0; done < count;) {
            const std::size_t part = std::min(count - done, pageSize - m_size % pageSize);
            std::uint64_t* word = &m_words[m_pages.back().firstWord + m_size % pageSize];
            for (const std::size_t limit = done + part; done < limit; ++done) *word++ = next(done);
            m_size += part;
            if (m_size % pageSize == 0) packPage();
        }
    }

    /// Room that is never filled costs no memory.
    void reserve(std::size_t count);

private:
    static constexpr std::size_t pageSize = 256;
    struct Page {
        std::uint64_t shared = 0; ///< the bits that all its numbers have
        std::uint64_t mask = UINT64_MAX;
        std::uint32_t firstWord = 0;
        std::uint8_t width = 64;
        std::uint8_t shift = 0;
    };

    void openPage(std::size_t firstWord);
    void packPage();

    std::vector<Page> m_pages;
    std::vector<std::uint64_t> m_words;
    std::size_t m_size = 0;
};

/// A `Column` in a third of the memory or less, for enums, quantities and times.
template <class Id, class T> class PackedColumn {
public:
    [[gnu::always_inline]] T operator[](Id id) const {
        if constexpr (std::is_enum_v<T>)
            return static_cast<T>(m_numbers[indexOf(id)]);
        else
            return std::bit_cast<T>(m_numbers[indexOf(id)]);
    }
    template <class Next> void add(std::size_t count, Next next) {
        m_numbers.add(count, [&next](std::size_t i) {
            if constexpr (std::is_enum_v<T>)
                return static_cast<std::uint64_t>(next(i));
            else
                return std::bit_cast<std::uint64_t>(T(next(i)));
        });
    }
    void reserve(std::size_t count) { m_numbers.reserve(count); }
    [[nodiscard]] IdRange<Id> ids() const { return {Id{}, idAt<Id>(m_numbers.size())}; }

private:
    PackedNumbers m_numbers;
};

} // namespace hw
