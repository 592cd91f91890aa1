#pragma once

#include "core/readers/snapshot/store.h"

#include <cstring>

namespace hw::snapshot {

/// How Python spells a stretch of an event: the same opcodes and keys every time, with gaps for the numbers.
/// It reaches to the event's end, or to the first frame of its stack.
struct Spelling {
    static constexpr std::size_t longest = 160;
    /// What must follow the start of a stretch, for it to be read without checks of the bounds.
    static constexpr std::size_t room = longest + 32;

    struct Gap {
        std::uint8_t offset = 0;
        std::uint8_t unusedBits = 0; ///< of the eight bytes there
        bool isSigned = false;
        Key key = Key::Unknown;

        [[nodiscard]] std::int64_t numberIn(const char* bytes) const {
            const std::uint64_t bits = wordAt(bytes + offset) << unusedBits;
            return isSigned ? static_cast<std::int64_t>(bits) >> unusedBits
                            : static_cast<std::int64_t>(bits >> unusedBits);
        }
    };
    struct Word {
        std::uint64_t bits = 0;
        std::uint64_t fixed = 0; ///< those of them that are in no gap
    };

    static std::uint64_t wordAt(const char* bytes) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes, sizeof word);
        return word;
    }
    [[nodiscard]] bool matches(const char* bytes) const {
        for (const Word& word : words) {
            if ((wordAt(bytes) & word.fixed) != word.bits) return false;
            bytes += sizeof word.bits;
        }
        return true;
    }

    std::size_t length = 0;
    std::size_t uses = 0;
    std::vector<Word> words;
    std::vector<Gap> numbers;
    std::vector<Gap> fetches;
    std::vector<std::pair<Key, Value>> constants;
    /// What it puts into the memo: a place for the event, if it starts one, and for the stack that ends it.
    std::vector<Value> stored;
    /// Before protocol 4, each of those names its slot.
    std::vector<Gap> slots;
    std::optional<Key> stackKey; ///< nothing if it ends the event
};

/// The bytes must have `Spelling::room`. Returns nothing for opcodes that are not of the few usual ones.
std::optional<Spelling> learnSpelling(std::string_view bytes, bool startsEvent, pickle::Builder& builder, Store& store);

} // namespace hw::snapshot
