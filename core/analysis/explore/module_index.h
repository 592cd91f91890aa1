#pragma once

#include "core/analysis/diagnosis/analysis.h"
#include "core/analysis/table/step_table.h"

namespace hw {

constexpr std::size_t modelPartCount = static_cast<std::size_t>(ModelPart::Other) + 1;

/// The table of a whole trace, with every step worked out, so that a view never waits for it. It keeps no history
/// alive, and may be asked only while its own is.
class ModuleIndex {
public:
    /// The recording must be one of the analysis's, and the history that recording's.
    ModuleIndex(const Analysis& analysis, RecordingId recording, const History& history, const Progress& progress);

    [[nodiscard]] const StepTable& table() const { return *m_table; }
    /// Nothing for a block that no forward pass made, and for state such as parameters.
    [[nodiscard]] std::optional<ModelPart> partOf(AllocId block) const;
    /// From 1.
    [[nodiscard]] std::optional<std::int64_t> layerOf(AllocId block) const;
    /// Those with numbers, in order.
    [[nodiscard]] const std::vector<Layer>& layers() const { return m_layers; }

private:
    std::unique_ptr<const StepTable> m_table;
    Column<AllocId, std::optional<ModelPart>> m_parts;
    std::vector<Layer> m_layers;
};

} // namespace hw
