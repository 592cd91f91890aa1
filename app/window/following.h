#pragma once

#include "core/run/following/follower.h"
#include "widgets/state/job_runner.h"

#include <QTimer>

namespace hw {

/// Polls the open runs' files off the GUI thread, and says when it last heard from their job.
class Following final : public QObject {
    Q_OBJECT
public:
    struct Followed {
        std::shared_ptr<Follower> follower; ///< null for a run without files
        RunPtr run;

        [[nodiscard]] bool awaitsFixes() const { return run && run->analysis.awaitsFixes(); }
    };

    Following();
    /// The first is the one that `status` is about.
    void follow(std::vector<Followed> runs);
    /// Fixes are fetched all the same.
    void setEnabled(bool enabled);
    [[nodiscard]] bool awaitsFixes() const { return std::ranges::any_of(m_runs, &Followed::awaitsFixes); }
    /// "Following gpu01:/scratch/run, last step 4 seconds ago." Empty for a run that no job seems to be writing.
    [[nodiscard]] const QString& status() const { return m_status; }

signals:
    /// Null for each that has not changed.
    void changed(const std::vector<hw::RunPtr>& runs);
    void statusChanged();

private:
    using Clock = std::chrono::system_clock;
    struct News {
        std::vector<RunPtr> runs;
        std::optional<Clock::time_point> lastHeard;
        std::chrono::milliseconds pause{};
        QString problem;
        bool refused = false;
    };
    static News newsOf(const std::vector<Followed>& runs, Progress& progress);

    void poll();
    void take(const News& news);
    void describe();

    std::vector<Followed> m_runs;
    bool m_enabled = true;
    bool m_hasGrown = false;
    std::optional<Clock::time_point> m_lastHeard;
    std::optional<Clock::time_point> m_lastStep; ///< when one was seen to come
    QString m_problem;
    QString m_status;
    QTimer m_pause;
    QTimer m_clock;
    JobRunner m_job;
};

} // namespace hw
