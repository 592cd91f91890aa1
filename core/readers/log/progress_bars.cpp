#include "core/readers/log/progress_bars.h"

namespace hw {

void ProgressBars::draw(StepNumber done, StepNumber total) {
    m_lastTotal = total;
    // Training's bar is taken to be the first that is not over by the time another begins.
    if (total != m_total && (!m_done || (!m_confirmed && m_done >= m_total))) {
        m_total = total;
        m_done.reset();
    }
    if (total != m_total) {
        m_interrupted = done < total;
    } else if (done != m_done) { // it is drawn again, unchanged, after any other output
        if (!m_done) m_first = done;
        m_done = done;
        m_interrupted = false;
    }
}

void ProgressBars::drawOther(StepNumber total) {
    if (total == m_total && m_done == 0 && !m_confirmed) *this = {};
}

} // namespace hw
