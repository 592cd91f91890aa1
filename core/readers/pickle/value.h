#pragma once

#include <cstdint>

namespace hw::pickle {

/// A pickled value in eight bytes: a kind, and a small integer or an index that the builder gives a meaning.
class Value {
public:
    enum class Kind : std::uint8_t {
        Opaque, ///< of no interest, or an object that is never constructed
        None,
        Bool,
        Int,
        WideInt,
        String,
        FirstOwn,       ///< from here on, kinds that a builder defines for its finished containers
        Elsewhere = 29, ///< only within the memo
        // Containers that the builder replaces when they are complete.
        OpenList,
        OpenDict,
    };
    static constexpr unsigned kindBits = 5;
    static constexpr std::int64_t intLimit = std::int64_t{1} << (63 - kindBits);

    static constexpr Kind ownKind(int number) { return static_cast<Kind>(static_cast<int>(Kind::FirstOwn) + number); }

    constexpr Value() = default;
    constexpr Value(Kind kind, std::uint64_t payload) : m_bits(payload << kindBits | static_cast<unsigned>(kind)) {}
    static constexpr Value integer(std::int64_t value) { return {Kind::Int, static_cast<std::uint64_t>(value)}; }

    [[nodiscard]] constexpr Kind kind() const { return static_cast<Kind>(m_bits & ((1U << kindBits) - 1)); }
    [[nodiscard]] constexpr bool is(Kind wanted) const { return kind() == wanted; }
    [[nodiscard]] constexpr bool isOpen() const { return kind() >= Kind::OpenList; }
    [[nodiscard]] constexpr std::uint64_t payload() const { return m_bits >> kindBits; }
    [[nodiscard]] constexpr std::int64_t signedPayload() const { return static_cast<std::int64_t>(m_bits) >> kindBits; }
    constexpr bool operator==(const Value&) const = default;

private:
    friend class Memo;
    std::uint64_t m_bits = 0;
};

} // namespace hw::pickle
