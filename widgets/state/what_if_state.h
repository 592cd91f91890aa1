#pragma once

#include "core/analysis/plan/what_if.h"
#include "widgets/state/job_runner.h"

namespace hw {

class Selection;

/// What is simulated for the selected history: what the options "whatif.…" ask for, and the rest of a failed step.
class WhatIfState final : public QObject {
    Q_OBJECT
public:
    explicit WhatIfState(Selection& selection);

    [[nodiscard]] std::optional<WhatIf> asked() const;
    /// Null if nothing is asked, or until it is done.
    [[nodiscard]] const Simulated* simulated() const { return m_simulated.get(); }
    /// Why there is none, although one is asked for.
    [[nodiscard]] const QString& problem() const { return m_problem; }
    /// It has no levels unless the history has a failure whose step can be completed.
    [[nodiscard]] const StepOutline& restOfFailedStep() const { return m_rest; }

    /// The piece of the verdict's advice that the user has chosen, for as long as nothing else is asked.
    [[nodiscard]] std::optional<std::size_t> chosenFix() const;
    /// Simulates it if that can be done, and brings up its code. Nothing stands for the run as it is.
    void chooseFix(std::optional<std::size_t> advice);

signals:
    void changed();
    void restChanged();

private:
    void followHistory();
    void fetch();
    [[nodiscard]] bool canSimulate() const;

    Selection& m_selection;
    JobRunner& m_job;
    JobRunner& m_restJob;
    const History* m_history = nullptr;
    std::shared_ptr<const Simulated> m_simulated;
    QString m_problem;
    StepOutline m_rest;
};

} // namespace hw
