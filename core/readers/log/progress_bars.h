#pragma once

#include "core/model/units.h"

namespace hw {

/// Follows a log's progress bars. Those of evaluation and of loading look like training's, but have other totals.
class ProgressBars {
public:
    void draw(StepNumber done, StepNumber total);
    /// A bar is first drawn without its label. If that then shows other work, it was not training's.
    void drawOther(StepNumber total);
    /// The bar drawn last is training's, as metrics that follow it show.
    void confirmLast() { m_confirmed = m_confirmed || m_lastTotal == m_total; }

    /// The steps that training's bar has counted.
    [[nodiscard]] std::optional<StepNumber> done() const { return m_done; }
    [[nodiscard]] StepNumber total() const { return m_total; }
    /// Its count when it was first drawn.
    [[nodiscard]] StepNumber first() const { return m_first; }
    /// Another bar has begun since training's last moved, and has not finished.
    [[nodiscard]] bool interrupted() const { return m_interrupted; }

private:
    std::optional<StepNumber> m_done;
    StepNumber m_first = 0;
    StepNumber m_total = 0;
    StepNumber m_lastTotal = 0;
    bool m_confirmed = false;
    bool m_interrupted = false;
};

} // namespace hw
