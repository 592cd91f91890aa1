#include "core/frameworks/optimizers.h"

#include "core/model/stated_facts.h"
#include "core/text/pattern.h"

#include <algorithm>

namespace hw {

std::span<const Optimizer> optimizers() {
    constexpr bool canFuse = true;
    static constexpr auto table = std::to_array<Optimizer>({
        {"adamw", "^AdamW?$", 2, canFuse},
        {"adamw8bit", "(?i)8bit", 0.5},
        {"adafactor", "Adafactor"},
        {"sgd", "^SGD$", 1, canFuse},
        {"muon", "Muon", 1},
        {"", "SGD|Lion|RMSprop|Adagrad", 1},
    });
    return table;
}

const Optimizer* optimizerOfClass(std::string_view name) {
    const auto found = std::ranges::find_if(
        optimizers(), [name](const Optimizer& each) { return Pattern(each.classes).foundIn(name); });
    return found == optimizers().end() ? nullptr : &*found;
}

std::vector<std::string_view> optimizerKeys() {
    std::vector<std::string_view> keys;
    for (const Optimizer& each : optimizers())
        if (!each.key.empty()) keys.push_back(each.key);
    return keys;
}

std::string_view optimizerKeyOf(std::int64_t amount) {
    const std::vector<std::string_view> keys = optimizerKeys();
    return amount >= 1 && amount <= std::ssize(keys) ? keys[static_cast<std::size_t>(amount - 1)] : "";
}

std::vector<std::string> optimizerClassesOf(const Recording& recording) {
    static const Pattern scopeName = R"(^Optimizer\.\w+#(\w{1,80})\.)";
    constexpr std::size_t most = 4;
    std::vector<std::string> classes;
    for (const Annotation& scope : *recording.annotations) {
        const auto match = scope.name.starts_with("Optimizer.") ? scopeName.find(scope.name) : std::nullopt;
        if (match && classes.size() < most && std::ranges::count(classes, (*match)[1]) == 0)
            classes.emplace_back((*match)[1]);
    }
    // A first step that fails has not reached the optimizer.
    if (classes.empty() && recording.stated)
        for (const std::string& name : recording.stated->optimizers)
            if (classes.size() < most && std::ranges::count(classes, name) == 0) classes.push_back(name);
    return classes;
}

} // namespace hw
