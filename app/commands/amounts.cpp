#include "app/commands/amounts.h"

#include "app/commands/command.h"
#include "core/frameworks/gpu_models.h"
#include "core/model/numbers.h"
#include "core/text/text.h"

#include <fmt/format.h>

#include <cmath>

namespace hw {

Bytes parseSizeArgument(std::string_view flag, std::string_view text) {
    const std::string plain = withPlainCharacters(text);
    // "0.5" is a share or a size without its unit, and never half a byte.
    const std::optional<double> bare = wholeNumber(plain);
    const std::optional<Bytes> size = bare && *bare != std::floor(*bare) ? std::nullopt : parseSize(plain);
    if (!size)
        throw UsageError(fmt::format("{}: \"{}\" is not a size; give whole bytes, or a unit as in 512MiB or 79.5GB",
                                     flag, boundedName(text)));
    return *size;
}

double parseShareArgument(std::string_view flag, std::string_view text) {
    const std::string plain = withPlainCharacters(text);
    const std::string_view share = trimmed(plain);
    const std::optional<double> percent =
        share.ends_with('%') ? wholeNumber(share.substr(0, share.size() - 1)) : std::nullopt;
    if (!percent || !std::isfinite(*percent) || *percent < 0)
        throw UsageError(fmt::format("{}: \"{}\" is not a share; give one as in 10% or 2.5%", flag, boundedName(text)));
    return *percent / 100;
}

double parseSecondsArgument(std::string_view flag, std::string_view text) {
    constexpr auto units = std::to_array<std::pair<std::string_view, double>>(
        {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}});
    const std::string plain = lowercase(withPlainCharacters(text));
    std::string_view rest = trimmed(plain);
    if (rest == "never") return HUGE_VAL;
    const std::optional<double> count = takeNumber(rest);
    const auto* unit = std::ranges::find(units, trimmed(rest), &decltype(units)::value_type::first);
    if (!(count > 0) || !std::isfinite(*count) || unit == units.end())
        throw UsageError(
            fmt::format("{}: \"{}\" is not a time; give one as in 90s, 30m or 2h", flag, boundedName(text)));
    return *count * unit->second;
}

Bytes parseGpuArgument(std::string_view flag, std::string_view text) {
    if (const std::optional<Bytes> gpuSize = gpuSizeFrom(text)) return *gpuSize;
    std::vector<std::string_view> names;
    for (const GpuModel& model : gpuModels()) names.push_back(model.name);
    throw UsageError(fmt::format("{}: \"{}\" is neither a size such as 80GB nor one of {}", flag, boundedName(text),
                                 fmt::join(names, ", ")));
}

} // namespace hw
