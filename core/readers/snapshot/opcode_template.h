#pragma once

#include "core/readers/snapshot/store.h"

#include <cstring>

namespace hw::snapshot {

/// How Python spells a stretch of an event: the same opcodes, keys and action every time, with gaps for the numbers.
/// It reaches to the event's end, or to the first frame of its stack.
struct OpcodeTemplate {
    static constexpr std::size_t longest = 160;
    /// What must follow the start of a stretch, for it to be read without checks of the bounds.
    static constexpr std::size_t space = longest + 32;

    /// The default one is for a number that the stretch lacks, and reads as 0.
    struct Gap {
        std::uint8_t offset = 0;
        std::uint8_t unusedBits = 0; ///< of the eight bytes there
        std::int64_t mask = 0;       ///< drops the sign of a number that has none

        [[nodiscard]] std::int64_t numberIn(const char* bytes) const {
            return static_cast<std::int64_t>(wordAt(bytes + offset) << unusedBits) >> unusedBits & mask;
        }
    };
    enum class Frames : std::uint8_t { None, Fetched, Follow };

    static std::uint64_t wordAt(const char* bytes) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes, sizeof word);
        return word;
    }
    [[nodiscard]] bool matches(const char* bytes) const {
        using Words [[gnu::vector_size(16)]] = std::uint64_t;
        constexpr std::size_t run = 4 * sizeof(Words);
        const auto wordsAt = [](const char* at) {
            Words words;
            std::memcpy(&words, at, sizeof words);
            return words;
        };
        const auto differences = [&](std::size_t at) {
            return (wordsAt(bytes + at) ^ wordsAt(&text[at])) & wordsAt(&fixed[at]);
        };
        const auto differ = [&](std::size_t at) {
            const Words all = differences(at) | differences(at + 16) | differences(at + 32) | differences(at + 48);
            return (all[0] | all[1]) != 0;
        };
        for (std::size_t start = 0; start < length; start += run)
            if (differ(start)) return false;
        return true;
    }

    std::size_t length = 0;
    std::size_t uses = 0;
    std::uint64_t keys = 0; ///< a bit for each known one that it has
    Action action{};
    Frames frames = Frames::None;
    Gap address;
    Gap size;
    Gap stream;
    Gap time;
    Gap framesSlot;
    /// What it puts into the memo: first a place for the event, if it starts one. A stack that follows comes after
    /// these.
    std::vector<Value> stored;
    /// Before protocol 4, each of those names its slot.
    std::vector<Gap> slots;
    std::array<char, space> text{};
    std::array<char, space> fixed{}; ///< the bits of the text that are in no gap
};

/// The bytes must have `OpcodeTemplate::space`. Returns nothing for opcodes that are not of the few usual ones.
std::optional<OpcodeTemplate> learnTemplate(std::string_view bytes, bool startsEvent, pickle::Builder& builder,
                                            Store& store);

} // namespace hw::snapshot
