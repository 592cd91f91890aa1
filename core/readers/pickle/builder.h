#pragma once

#include "core/readers/pickle/memo.h"

#include <optional>
#include <span>
#include <string_view>

namespace hw::pickle {

/// Decides what is kept of the data that the machine reads.
class Builder {
public:
    Builder() = default;
    Builder(const Builder&) = delete;
    Builder& operator=(const Builder&) = delete;
    virtual ~Builder() = default;

    virtual Value string(std::string_view text) = 0;
    virtual Value list() = 0;
    virtual Value dict() = 0;
    virtual Value tuple(std::span<const Value> items) = 0;
    virtual void append(Value list, std::span<const Value> items) = 0;
    /// Keys and values alternate.
    virtual void setItems(Value dict, std::span<const Value> items) = 0;

    /// Stands for the result of a call, which is never made.
    virtual Value call(Value callable, Value arguments) = 0;
    virtual void setState(Value object, Value state) = 0;

    /// An open container was stored in a memo slot, or got a second reference.
    virtual void stored(Value /*open*/, std::size_t /*slot*/) {}
    virtual void shared(Value /*open*/) {}

    /// Whether the builder would rather read this list's dicts itself, from their opcodes.
    [[nodiscard]] virtual bool readsOpcodesOf(Value /*list*/) { return false; }
    /// The bytes follow an EMPTY_DICT. Appends as many dicts as it can, and takes each off the front together with
    /// the next one's EMPTY_DICT.
    virtual void appendFromOpcodes(Value /*list*/, std::string_view& /*bytes*/) {}

    /// The file ended with these values unfinished, outermost first. Returns the root to use, or nothing to fail.
    virtual std::optional<Value> salvage(std::span<const Value> /*unfinished*/) { return std::nullopt; }

    /// Takes the low 64 bits of any integer, so both -1 and 2^64-1 read back as -1.
    Value integer(std::int64_t number);
    [[nodiscard]] std::optional<std::int64_t> integerOf(Value value) const {
        if (value.is(Value::Kind::Int) || value.is(Value::Kind::Bool)) return value.signedPayload();
        if (value.is(Value::Kind::WideInt)) return m_wideIntegers[value.payload()];
        return std::nullopt;
    }

    Memo memo;

private:
    std::vector<std::int64_t> m_wideIntegers;
};

inline Value Builder::integer(std::int64_t number) {
    if (number > -Value::intLimit && number < Value::intLimit) return Value::integer(number);
    if (m_wideIntegers.empty() || m_wideIntegers.back() != number) m_wideIntegers.push_back(number);
    return {Value::Kind::WideInt, m_wideIntegers.size() - 1};
}

} // namespace hw::pickle
