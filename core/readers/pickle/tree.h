#pragma once

#include "core/readers/pickle/builder.h"

#include <string>

namespace hw::pickle {

/// Keeps a whole pickle as inert data, for small files such as the index of a torch.save archive.
class Tree final : public Builder {
public:
    /// The items of a list, a tuple or a set. Empty for anything else.
    [[nodiscard]] std::span<const Value> items(Value value) const;
    /// A dict's entry, or an object's field.
    [[nodiscard]] Value field(Value value, std::string_view key) const;
    [[nodiscard]] std::optional<std::string_view> textOf(Value value) const;
    /// The length of a list, or the elements of a tensor or an array.
    [[nodiscard]] std::optional<std::int64_t> elementCount(Value value) const;

    Value string(std::string_view text) override;
    Value list() override;
    Value dict() override;
    Value tuple(std::span<const Value> items) override;
    void append(Value list, std::span<const Value> items) override;
    void setItems(Value dict, std::span<const Value> items) override;
    Value call(Value callable, Value arguments) override;
    void setState(Value object, Value state) override;

private:
    struct Object {
        Value callable;
        Value arguments;
        Value state;
    };
    struct Node {
        std::vector<Value> values; ///< of a dict or an object: keys and values in turn
        Object object;
    };

    Value addNode(Value::Kind kind, Node node);
    [[nodiscard]] Value entry(Value value, std::string_view key) const;

    std::vector<Node> m_nodes;
    std::vector<std::string> m_strings;
};

} // namespace hw::pickle
