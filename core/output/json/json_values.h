#pragma once

#include "core/model/stacks.h"
#include "core/model/units.h"

#include <nlohmann/json.hpp>

/// What all commands' JSON is made of. An unknown value is null, never 0 or "".
namespace hw {

using Json = nlohmann::ordered_json;

/// The first key of every command's output.
constexpr int jsonFormatVersion = 1;

template <class Tag> Json toJson(Quantity<Tag> quantity) { return quantity.count; }
inline Json toJson(Time time) { return time.count(); }
inline Json toJson(std::string_view text) { return text.empty() ? Json() : Json(text); }
template <class Number>
    requires std::is_arithmetic_v<Number>
Json toJson(Number number) {
    return number;
}
inline Json toJson(const Frame& frame) {
    return {{"function", toJson(frame.function)},
            {"file", toJson(frame.file)},
            {"line", frame.line > 0 ? Json(frame.line) : Json()}};
}
template <class T> Json toJson(const std::optional<T>& value) { return value ? toJson(*value) : Json(); }

/// For a type that only one output knows.
template <class T, class Convert> Json toJson(const std::optional<T>& value, Convert convert) {
    return value ? convert(*value) : Json();
}

template <class Range, class Convert> Json arrayOf(const Range& range, const Convert& convert) {
    Json array = Json::array();
    for (const auto& each : range) array.push_back(convert(each));
    return array;
}

/// Indented, with a newline at the end. Names come from files, so broken UTF-8 is replaced rather than thrown at.
inline std::string dumpJson(const Json& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace hw
