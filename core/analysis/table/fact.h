#pragma once

#include <cstdint>
#include <optional>

namespace hw {

enum class FactSource : std::uint8_t { Unknown, Inferred, Stated };

/// A value with how it is known. Inference only fills a gap, and nothing replaces what is stated.
template <class T> class Fact {
public:
    void state(T value) {
        if (m_source != FactSource::Stated) take(value, FactSource::Stated);
    }
    void infer(std::optional<T> value) {
        if (value && m_source == FactSource::Unknown) take(*value, FactSource::Inferred);
    }

    [[nodiscard]] std::optional<T> value() const { return isKnown() ? std::optional(m_value) : std::nullopt; }
    [[nodiscard]] FactSource source() const { return m_source; }
    [[nodiscard]] bool isKnown() const { return m_source != FactSource::Unknown; }

private:
    void take(T value, FactSource source) {
        m_value = value;
        m_source = source;
    }

    T m_value{};
    FactSource m_source = FactSource::Unknown;
};

} // namespace hw
