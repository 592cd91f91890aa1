#include "core/analysis/explore/module_index.h"

#include "core/analysis/digest/digest.h"

#include <algorithm>

namespace hw {
namespace {

bool isResult(Category category) {
    return category == Category::Activations || category == Category::LogitsAndLoss ||
           category == Category::Temporaries;
}

const DeviceDigest& deviceOf(const Analysis& analysis, RecordingId recording) {
    return *std::ranges::find_if(analysis.devices, [recording](const DeviceDigest& device) {
        return std::ranges::count(device.recordings, recording, [](const auto& part) { return part.peak.recording; }) >
               0;
    });
}

} // namespace

ModuleIndex::ModuleIndex(const Analysis& analysis, RecordingId recording, const History& history,
                         const Progress& progress)
    : m_table(tableOf(deviceOf(analysis, recording), recording, history, analysis.logged)) {
    m_parts.values.resize(history.blocks().ids().size());
    for (AllocRange rest = history.tracedBlocks(); !rest.empty();) {
        progress.throwIfCancelled();
        const StepFacts& facts = m_table->around(rest.first);
        rest.first = facts.blocks.limit;
        for (const Pass& pass : facts.passes) {
            for (const AllocId block : pass.calls.empty() ? AllocRange() : pass.forward)
                if (isResult(history.categories[block]) && !facts[block].undoes()) m_parts[block] = facts[block].part;
            std::ranges::copy_if(pass.layers, std::back_inserter(m_layers),
                                 [](const Layer& layer) { return layer.number.has_value(); });
        }
    }
}

std::optional<ModelPart> ModuleIndex::partOf(AllocId block) const { return m_parts[block]; }

std::optional<std::int64_t> ModuleIndex::layerOf(AllocId block) const {
    return m_parts[block] ? m_table->passOf(block)->numberOfLayer(block) : std::nullopt;
}

} // namespace hw
