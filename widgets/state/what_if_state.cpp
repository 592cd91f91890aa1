#include "widgets/state/what_if_state.h"

#include "core/frameworks/gpu_models.h"
#include "core/output/wording/remarks.h"
#include "widgets/state/chosen_changes.h"
#include "widgets/state/selection.h"

#include <variant>

namespace hw {
namespace {

constexpr const char* fixOption = "whatif.fix";

/// Those that can be simulated.
Changes changesOfFix(const Advice& advice) {
    const auto lacksValue = [](const Change& change) { return change.losesData() && change.amount == 0; };
    const bool isVague = advice.outcome.basis == Basis::Untested || std::ranges::any_of(advice.changes, lacksValue);
    return isVague ? Changes() : advice.changes;
}

} // namespace

WhatIfState::WhatIfState(Selection& selection)
    : QObject(&selection), m_selection(selection), m_job(selection.newJob(this)), m_restJob(selection.newJob(this)) {
    m_restJob.giveWayToWindow();
    connect(&selection, &Selection::historyChanged, this, &WhatIfState::followHistory);
    connect(&selection, &Selection::optionChanged, this, [this](const QString& key) {
        if (key == fixOption) return emit changed();
        if (!key.startsWith("whatif.")) return;
        m_selection.takeOption(fixOption);
        fetch();
    });
}

std::optional<WhatIf> WhatIfState::asked() const {
    WhatIf change;
    if (const QString conf = m_selection.option("whatif.conf"); !conf.isEmpty()) change.conf = conf.toStdString();
    if (const QString gpuSize = m_selection.option("whatif.card"); !gpuSize.isEmpty())
        change.gpuSize = gpuSizeFrom(gpuSize.toStdString());
    if (const int length = m_selection.option("whatif.length").toInt(); length > 0) change.length = Tokens(length);
    change.changes = chosenChanges(m_selection);
    return change != WhatIf() || !m_selection.option("whatif.dataset").isEmpty() ? std::optional(change) : std::nullopt;
}

std::optional<std::size_t> WhatIfState::chosenFix() const {
    bool isNumber = false;
    const std::size_t index = m_selection.option(fixOption).toUInt(&isNumber);
    return isNumber && m_selection.run() && index < m_selection.run()->analysis.verdict.advice.size()
               ? std::optional(index)
               : std::nullopt;
}

void WhatIfState::chooseFix(std::optional<std::size_t> advice) {
    m_selection.selectVerdict();
    m_selection.setOption("whatif.card", {});
    tryChanges(m_selection, advice ? changesOfFix(m_selection.run()->analysis.verdict.advice[*advice]) : Changes());
    m_selection.setOption(fixOption, advice ? QString::number(*advice) : QString());
}

bool WhatIfState::canSimulate() const {
    const DeviceDigest* device = m_selection.device();
    return m_selection.history() && m_selection.historyId() == recordingToSimulate(*device) && device->events > 1 &&
           device->has.totals;
}

void WhatIfState::followHistory() {
    fetch();
    if (std::exchange(m_history, m_selection.history().get()) == m_selection.history().get()) return;
    m_restJob.cancel();
    m_rest = {};
    if (!canSimulate() || m_selection.device()->failures.empty()) return;
    m_restJob.start(
        [run = m_selection.run(), device = m_selection.device(), history = m_selection.history()](Progress& progress) {
            const auto table = tableToSimulate(run->analysis, *device, *history);
            return outlineOfRest(Predictor(*table, progress));
        },
        [this](const StepOutline& rest) {
            m_rest = rest;
            emit restChanged();
        });
}

void WhatIfState::fetch() {
    m_job.cancel();
    m_simulated.reset();
    m_problem.clear();
    const std::optional<WhatIf> change = asked();
    const RunPtr& run = m_selection.run();
    if (!m_selection.option("whatif.card").isEmpty() && !(change && change->gpuSize)) {
        m_problem = "The GPU is neither a size such as 80GB nor one in the list.";
    } else if (change && m_selection.device() != nullptr && run->recordings[m_selection.historyId()].digested) {
        m_problem = "A digest has no history to simulate. Drop the rank's snapshot on the window.";
    } else if (change && m_selection.history() && !canSimulate()) {
        m_problem = "This recording has no history to simulate.";
    } else if (change && m_selection.history()) {
        using Result = std::variant<std::shared_ptr<const Simulated>, QString>;
        const auto work = [run, digest = m_selection.device(), history = m_selection.history(),
                           change](Progress& progress) -> Result {
            try {
                return std::make_shared<const Simulated>(
                    simulateWhatIf(run->analysis, *digest, *history, *change, progress));
            } catch (const NoAnswer& refusal) {
                return QString::fromStdString(sentence(refusal.reason));
            } catch (const BadInput& error) {
                return QString::fromUtf8(error.what());
            }
        };
        m_job.start(work, [this](const Result& result) {
            if (const auto* refusal = std::get_if<QString>(&result))
                m_problem = *refusal;
            else
                m_simulated = std::get<0>(result);
            emit changed();
        });
    }
    emit changed();
}

} // namespace hw
