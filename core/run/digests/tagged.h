#pragma once

#include "core/run/digests/record.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace hw::tagged {

/// Specialised for each stored struct, with a `fields(wire, value)` that calls `wire(number, field)` for each field,
/// so that one list serves for writing and for reading; and for each stored enum, with its `numbers`.
/// A struct with text that must not always be stored also has a `beforeWriting(value)`.
template <class T> struct Schema;

/// Bytes that are no text.
struct Blob {
    std::string bytes;
};

template <class T>
concept NumberedEnum = requires { Schema<T>::numbers; };

class Writer {
public:
    static constexpr bool writes = true;

    explicit Writer(std::string& out) : m_message(out) {}

    template <class T> void operator()(std::uint32_t number, T& value) {
        if constexpr (NumberedEnum<T>) {
            for (const auto& [known, stored] : Schema<T>::numbers)
                if (known == value) m_message.add_sint64(number, stored);
        } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, EventId>) {
            m_message.add_sint64(number, static_cast<std::int64_t>(value));
        } else {
            if constexpr (requires { Schema<T>::beforeWriting(value); }) Schema<T>::beforeWriting(value);
            std::string inner;
            Writer writer(inner);
            Schema<T>::fields(writer, value);
            m_message.add_bytes(number, inner);
        }
    }
    template <class Tag> void operator()(std::uint32_t number, Quantity<Tag>& value) {
        m_message.add_sint64(number, value.count);
    }
    void operator()(std::uint32_t number, Time& value) { m_message.add_sint64(number, value.count()); }
    void operator()(std::uint32_t number, double& value) { m_message.add_double(number, value); }
    void operator()(std::uint32_t number, std::string& text) { m_message.add_bytes(number, text); }
    void operator()(std::uint32_t number, Blob& blob) { m_message.add_bytes(number, blob.bytes); }
    template <class T> void operator()(std::uint32_t number, std::optional<T>& value) {
        if (value) (*this)(number, *value);
    }
    template <class T> void operator()(std::uint32_t number, std::vector<T>& values) {
        for (T& value : values) (*this)(number, value);
    }
    template <class Key, class T> void operator()(std::uint32_t number, std::map<Key, T>& map) {
        for (std::pair<Key, T> entry : map) (*this)(number, entry);
    }

private:
    protozero::pbf_writer m_message;
};

template <class T> std::string encoded(T& value) {
    std::string bytes;
    Writer writer(bytes);
    Schema<T>::fields(writer, value);
    return bytes;
}

/// Passes over the fields that it does not know, and leaves an enum as it is for a number that it does not know.
class Reader {
public:
    static constexpr bool writes = false;

    /// Two stored bytes can stand for a large struct, so the lists' items must fit in `room` bytes together.
    /// Throws BadInput, or protozero's exceptions.
    template <class T> static void read(std::string_view bytes, T& value, std::size_t room = std::size_t{2} << 30) {
        Reader(bytes, 0, room).readFields(value);
    }

    template <class T> void operator()(std::uint32_t number, T& value) {
        if (number != m_wanted) return;
        m_wanted = 0;
        take(value);
    }

private:
    Reader(std::string_view bytes, std::size_t depth, std::size_t& room)
        : m_message(bytes.data(), bytes.size()), m_depth(depth), m_room(room) {}

    template <class T> void readFields(T& value) {
        constexpr std::size_t deepest = 32;
        if (m_depth > deepest) throwDamagedDigest("it is nested too deeply");
        while (m_message.next()) {
            m_wanted = m_message.tag();
            Schema<T>::fields(*this, value);
            if (m_wanted != 0) m_message.skip();
        }
    }

    void useRoom(std::size_t bytes) {
        if (bytes > m_room) throwDamagedDigest("its lists are too long");
        m_room -= bytes;
    }

    protozero::pbf_reader& as(protozero::pbf_wire_type type) {
        if (m_message.wire_type() != type) throwDamagedDigest("a field is of the wrong type");
        return m_message;
    }
    std::int64_t whole() { return as(protozero::pbf_wire_type::varint).get_sint64(); }
    std::string_view bytes() {
        const protozero::data_view view = as(protozero::pbf_wire_type::length_delimited).get_view();
        return {view.data(), view.size()};
    }

    template <class T> void take(T& value) {
        if constexpr (NumberedEnum<T>) {
            const std::int64_t number = whole();
            for (const auto& [known, stored] : Schema<T>::numbers)
                if (stored == number) value = known;
        } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, EventId>) {
            value = static_cast<T>(whole());
        } else {
            Reader(bytes(), m_depth + 1, m_room).readFields(value);
        }
    }
    template <class Tag> void take(Quantity<Tag>& value) { value.count = whole(); }
    void take(Time& value) { value = plausibleTime(whole()); }
    void take(double& value) { value = as(protozero::pbf_wire_type::fixed64).get_double(); }
    void take(std::string& text) { text = plausibleText(bytes()); }
    void take(Blob& blob) { blob.bytes = bytes(); }
    template <class T> void take(std::optional<T>& value) { take(value.emplace(T{})); }
    template <class T> void take(std::vector<T>& values) {
        useRoom(sizeof(T));
        take(values.emplace_back());
    }
    template <class Key, class T> void take(std::map<Key, T>& map) {
        std::pair<Key, T> entry;
        useRoom(sizeof(entry));
        take(entry);
        map.insert(std::move(entry));
    }

    protozero::pbf_reader m_message;
    std::size_t m_depth;
    std::size_t& m_room;
    std::uint32_t m_wanted = 0;
};

} // namespace hw::tagged
