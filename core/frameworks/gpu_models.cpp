#include "core/frameworks/gpu_models.h"

#include "core/base/embedded.h"
#include "core/model/numbers.h"
#include "core/text/pattern.h"
#include "core/text/text.h"

#include <algorithm>
#include <cmath>

namespace hw {
namespace {

std::string comparable(std::string_view name) {
    static const Pattern maker = "^(?:nvidia|amd|geforce|tesla|instinct|rtx)+";
    static const Pattern build =
        R"((?i)\b(?:sxm\d?|pcie|hbm\d\w?|oam|ac|generation|blackwell|(?:server|workstation|max-q)(?: edition)?)\b)";
    std::string text = lowercase(name);
    while (const auto match = build.find(text))
        text.erase(static_cast<std::size_t>(match->front().data() - text.data()), match->front().size());
    std::erase_if(text, [](char c) { return !isLetter(c) && !isDigit(c); });
    if (const auto match = maker.find(text)) text.erase(0, match->front().size());
    return text;
}

} // namespace

std::span<const GpuModel> gpuModels() {
    static const std::vector<GpuModel> models = [] {
        const Pattern row = R"(\n([^\t\n]+)\t(\d+))";
        std::vector<GpuModel> result;
        std::string_view text = embeddedFile("gpus.tsv");
        while (const auto match = row.find(text)) {
            result.push_back({(*match)[1], mebibyte * std::llround(*wholeNumber((*match)[2]))});
            text = {match->front().end(), text.end()};
        }
        return result;
    }();
    return models;
}

const GpuModel* findGpuModel(std::string_view name) {
    const std::string wanted = comparable(name);
    for (const GpuModel& model : gpuModels()) {
        const std::string known = comparable(model.name);
        if (wanted == known) return &model;
        if (!wanted.starts_with(known) || !wanted.ends_with("gb")) continue;
        const auto size = wholeNumber(std::string_view(wanted).substr(known.size(), wanted.size() - known.size() - 2));
        if (size && std::abs(*size / (model.capacity / gibibyte) - 1) < 0.11) return &model;
    }
    // A name that stands for several sizes means the smallest, so that no fit is promised in vain.
    const auto smallest = std::ranges::find_if(gpuModels(), [&](const GpuModel& model) {
        return model.name.ends_with("GB") && comparable(model.name.substr(0, model.name.find('-'))) == wanted;
    });
    return smallest == gpuModels().end() ? nullptr : &*smallest;
}

std::optional<Bytes> gpuSizeFrom(std::string_view text) {
    if (const GpuModel* model = findGpuModel(text)) return model->capacity;
    const std::optional<Bytes> size = parseSize(withPlainCharacters(text));
    return size >= gibibyte && size < gibibyte * 100'000 ? size : std::nullopt;
}

std::optional<GpuModel> smallestUsualGpu(Bytes needed) {
    for (const std::string_view name : {"RTX 4090", "A100-40GB", "H100", "H200", "B200", "MI325X"})
        if (const GpuModel* model = findGpuModel(name); model->capacity >= needed) return *model;
    return std::nullopt;
}

} // namespace hw
