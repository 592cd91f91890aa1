#pragma once

#include "core/io/progress.h"

#include <QObject>
#include <QThreadPool>

#include <functional>
#include <memory>

namespace hw {

/// Runs one job at a time off the GUI thread. A newer job cancels the older, whose result is never delivered.
class JobRunner : public QObject {
    Q_OBJECT
public:
    JobRunner() = default;
    ~JobRunner() override;

    /// `work(Progress&)` runs on another thread and must share nothing mutable. `done(result)` runs on this one.
    template <class Work, class Done> void start(Work work, Done done) {
        launch([work = std::move(work), done = std::move(done)](Progress& progress) -> Delivery {
            return [result = work(progress), done] { done(result); };
        });
    }

    void cancel();
    [[nodiscard]] bool busy() const { return m_progress != nullptr; }
    [[nodiscard]] double share() const { return busy() ? m_progress->share() : 0; }

signals:
    void busyChanged();
    void failed(const QString& message);

private:
    using Delivery = std::function<void()>;
    void launch(std::function<Delivery(Progress&)> job);

    std::shared_ptr<Progress> m_progress; ///< of the current job
    QThreadPool m_threads;
};

} // namespace hw
