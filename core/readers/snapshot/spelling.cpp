#include "core/readers/snapshot/spelling.h"

#include "core/readers/pickle/opcodes.h"

#include <utility>

namespace hw::snapshot {
namespace {

using pickle::Opcode;

/// Each step returns whether it knew what it met.
class Learner {
public:
    Learner(std::string_view bytes, pickle::Builder& builder, Store& store)
        : m_bytes(bytes), m_memo(builder.memo), m_store(store) {
        m_fixed.fill('\xFF');
    }

    std::optional<Spelling> learn(bool startsEvent) {
        if (startsEvent && !(store({}) && take(Opcode::Mark))) return std::nullopt;
        while (!m_result.stackKey && !take(Opcode::SetItems))
            if (!readField() || m_next > Spelling::longest) return std::nullopt;
        if (!m_result.stackKey && !take(Opcode::EmptyDict)) return std::nullopt;
        if (!m_result.slots.empty() && m_result.slots.size() != m_result.stored.size()) return std::nullopt;

        m_result.length = m_next;
        std::ranges::fill(std::span(m_fixed).subspan(m_next), 0);
        for (std::size_t offset = 0; offset < m_next; offset += sizeof(std::uint64_t)) {
            const std::uint64_t fixed = Spelling::wordAt(&m_fixed[offset]);
            m_result.words.push_back({Spelling::wordAt(&m_bytes[offset]) & fixed, fixed});
        }
        return std::move(m_result);
    }

private:
    bool take(Opcode opcode) {
        if (static_cast<Opcode>(m_bytes[m_next]) != opcode) return false;
        ++m_next;
        return true;
    }

    Spelling::Gap pass(std::size_t width, bool isSigned = false, Key key = Key::Unknown) {
        const auto offset = static_cast<std::uint8_t>(std::exchange(m_next, m_next + width));
        return {offset, static_cast<std::uint8_t>(64 - 8 * width), isSigned, key};
    }
    std::size_t readFixed(std::size_t width) { return static_cast<std::size_t>(pass(width).numberIn(m_bytes.begin())); }
    bool leaveGap(std::vector<Spelling::Gap>& gaps, std::size_t width, bool isSigned, Key key) {
        if (width == 0 || width > 8) return false;
        std::ranges::fill(std::span(m_fixed).subspan(m_next, width), 0);
        gaps.push_back(pass(width, isSigned, key));
        return true;
    }

    bool store(Value value) {
        m_result.stored.push_back(value);
        return take(Opcode::Memoize) || (take(Opcode::LongBinPut) && leaveGap(m_result.slots, 4, false, {}));
    }

    bool readField() {
        const std::size_t slot = take(Opcode::LongBinGet) ? readFixed(4)
                                 : take(Opcode::BinGet)   ? readFixed(1)
                                                          : SIZE_MAX;
        if (slot >= m_memo.size() || !m_memo[slot].is(Value::Kind::String)) return false;
        const Key key = m_store.keyOf(m_memo[slot]);
        const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(key);
        // Gaps are not filled in the order of the file, which decides between two values of one key.
        if ((std::exchange(m_keys, m_keys | bit) & bit) != 0 && key != Key::Unknown) return false;
        switch (static_cast<Opcode>(readFixed(1))) {
        case Opcode::BinInt1: return leaveGap(m_result.numbers, 1, false, key);
        case Opcode::BinInt2: return leaveGap(m_result.numbers, 2, false, key);
        case Opcode::BinInt: return leaveGap(m_result.numbers, 4, true, key);
        case Opcode::Long1: return leaveGap(m_result.numbers, readFixed(1), true, key);
        case Opcode::BinGet: return leaveGap(m_result.fetches, 1, false, key);
        case Opcode::LongBinGet: return leaveGap(m_result.fetches, 4, false, key);
        case Opcode::ShortBinUnicode: return readString(key, readFixed(1));
        case Opcode::BinUnicode: return readString(key, readFixed(4));
        case Opcode::EmptyList: return readList(key);
        default: return false;
        }
    }

    /// PyTorch 2.10 spells "N/A" out in every event.
    bool readString(Key key, std::size_t length) {
        if (m_next + length > Spelling::longest) return false;
        const Value text = m_store.intern(m_bytes.substr(std::exchange(m_next, m_next + length), length));
        if (key != Key::Unknown) m_result.constants.emplace_back(key, text);
        return store(text);
    }

    /// One that no mark follows is empty, or else what follows is no key and the event is given up.
    bool readList(Key key) {
        const Value empty = m_store.finish(Store::List());
        if (!store(empty)) return false;
        if (take(Opcode::Mark))
            m_result.stackKey = key;
        else if (key != Key::Unknown)
            m_result.constants.emplace_back(key, empty);
        return true;
    }

    std::string_view m_bytes;
    pickle::Memo& m_memo;
    Store& m_store;
    std::size_t m_next = 0;
    std::uint64_t m_keys = 0;
    std::array<char, Spelling::room> m_fixed{};
    Spelling m_result;
};

} // namespace

std::optional<Spelling> learnSpelling(std::string_view bytes, bool startsEvent, pickle::Builder& builder,
                                      Store& store) {
    return Learner(bytes, builder, store).learn(startsEvent);
}

} // namespace hw::snapshot
