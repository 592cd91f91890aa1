#include "core/model/packed_column.h"

#include "core/base/large_vector.h"

#include <span>

namespace hw {

void PackedNumbers::reserve(std::size_t count) {
    reserveLarge(m_words, count + pageSize);
    m_pages.reserve(count / pageSize + 1);
}

void PackedNumbers::openPage(std::size_t firstWord) {
    m_pages.push_back({.firstWord = static_cast<std::uint32_t>(firstWord)});
    m_words.resize(firstWord + pageSize);
}

void PackedNumbers::packPage() {
    Page& page = m_pages.back();
    const std::span<std::uint64_t, pageSize> numbers(&m_words[page.firstWord], pageSize);
    const std::uint64_t first = numbers.front();
    std::uint64_t differing = 0;
    for (const std::uint64_t number : numbers) differing |= number ^ first;
    const auto shift = static_cast<unsigned>(differing == 0 ? 0 : std::countr_zero(differing));
    const auto needed = static_cast<unsigned>(std::bit_width(differing >> shift));
    // So each number, or each pair of narrow ones, fills whole bytes, and is written at once.
    const bool paired = needed <= 32;
    const unsigned width = paired ? (needed + 3) / 4 * 4 : (needed + 7) / 8 * 8;
    const std::uint64_t mask = width == 64 ? UINT64_MAX : (std::uint64_t{1} << width) - 1;

    // In place: what is written never reaches a number that is still to be read.
    char* next = reinterpret_cast<char*>(numbers.data());
    const auto write = [&next](std::uint64_t bits, unsigned bytes) {
        std::memcpy(next, &bits, sizeof bits);
        next += bytes;
    };
    if (!paired)
        for (const std::uint64_t number : numbers) write(number >> shift, width / 8);
    else if (width > 0)
        for (std::size_t i = 0; i < pageSize; i += 2)
            write((numbers[i] >> shift & mask) | numbers[i + 1] >> shift << width, width / 4);
    page = {first & ~(mask << shift), mask, page.firstWord, static_cast<std::uint8_t>(width),
            static_cast<std::uint8_t>(shift)};
    openPage(page.firstWord + pageSize * width / 64);
}

} // namespace hw
