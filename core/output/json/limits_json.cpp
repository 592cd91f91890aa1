#include "core/output/json/limits_json.h"

#include "core/output/json/json_values.h"

namespace hw {

std::string limitsJson(const BatchLimits& limits) {
    constexpr int version = 1;
    const auto rowJson = [&](const BatchLimits::Limit& limit) {
        Json row{{"whole", toJson(limit.whole)}, {"part", toJson(limit.part)}};
        if (!limits.packed) row["samples"] = limit.samples;
        return row;
    };
    // `isOwnOutput` knows this by its first key.
    return dumpJson({{"highwater_limits", version},
                     {"layout", limits.packed ? "packed" : "padded"},
                     {"available_bytes", toJson(limits.available)},
                     {"headroom", limits.headroom},
                     {"usual_tokens", toJson(limits.usualTokens)},
                     {"length_multiple", limits.lengthMultiple},
                     {"keeps_results", limits.keepsResults},
                     {"expandable_segments", limits.expandable},
                     {"limits", arrayOf(limits.limits, rowJson)}});
}

} // namespace hw
