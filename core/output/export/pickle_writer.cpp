#include "core/output/export/pickle_writer.h"

#include <bit>

namespace hw::exports {

using pickle::Opcode;

PickleWriter::PickleWriter(const Sink& out) : m_out(out) { put(Opcode::Proto, 4, 1); }

void PickleWriter::finish() {
    put(Opcode::Stop);
    m_out(m_bytes);
}

void PickleWriter::integer(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    if (bits <= UINT8_MAX) return put(Opcode::BinInt1, bits, 1);
    if (bits <= UINT16_MAX) return put(Opcode::BinInt2, bits, 2);
    if (value >= INT32_MIN && value <= INT32_MAX) return put(Opcode::BinInt, bits, 4);
    const int width = std::min(8, (64 - std::countl_zero(bits)) / 8 + 1); // with room for the sign
    put(Opcode::Long1, static_cast<std::uint64_t>(width), 1);
    for (int i = 0; i < width; ++i) m_bytes += static_cast<char>(bits >> (8 * i));
}

void PickleWriter::real(double value) {
    put(Opcode::BinFloat);
    for (int i = 7; i >= 0; --i) m_bytes += static_cast<char>(std::bit_cast<std::uint64_t>(value) >> (8 * i));
}

void PickleWriter::text(std::string_view value) {
    if (const auto known = m_texts.find(value); known != m_texts.end()) return fetch(known->second);
    if (value.size() <= UINT8_MAX)
        put(Opcode::ShortBinUnicode, value.size(), 1);
    else
        put(Opcode::BinUnicode, value.size(), 4);
    m_bytes += value;
    m_texts.emplace(value, remember());
}

void PickleWriter::pair(std::int64_t first, std::int64_t second) {
    integer(first);
    integer(second);
    put(Opcode::Tuple2);
}

void PickleWriter::field(std::string_view key, std::int64_t value) {
    text(key);
    integer(value);
}

void PickleWriter::field(std::string_view key, std::string_view value) {
    text(key);
    text(value);
}

bool PickleWriter::open(Opcode empty, std::optional<Slot>* slot) {
    if (slot != nullptr && *slot) {
        fetch(**slot);
        return false;
    }
    put(empty);
    if (slot != nullptr) *slot = remember();
    return true;
}

void PickleWriter::endBatch() {
    put(Opcode::Appends);
    m_out(m_bytes);
    m_bytes.clear();
}

PickleWriter::Slot PickleWriter::remember() {
    put(Opcode::Memoize);
    return Slot{m_slots++};
}

void PickleWriter::fetch(Slot slot) {
    const auto index = static_cast<std::uint32_t>(slot);
    if (index <= UINT8_MAX) return put(Opcode::BinGet, index, 1);
    put(Opcode::LongBinGet, index, 4);
}

void PickleWriter::put(Opcode opcode, std::uint64_t operand, int width) {
    put(opcode);
    for (int i = 0; i < width; ++i) m_bytes += static_cast<char>(operand >> (8 * i));
}

} // namespace hw::exports
