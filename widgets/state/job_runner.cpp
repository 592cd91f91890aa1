#include "widgets/state/job_runner.h"

#include <QTimer>

#ifdef Q_OS_LINUX
#include <sys/resource.h>
#endif

namespace hw {

JobRunner::JobRunner() { connect(this, &JobRunner::ended, this, &JobRunner::deliverNext, Qt::QueuedConnection); }

JobRunner::~JobRunner() {
    if (m_progress) m_progress->cancel();
    m_threads.waitForDone();
    const std::scoped_lock lock(m_lock);
    m_ended.clear();
}

void JobRunner::cancel() {
    if (!m_progress) return;
    m_progress->cancel();
    m_progress.reset();
    emit busyChanged();
}

void JobRunner::launch(std::function<Delivery(Progress&)> work) {
    if (m_progress) m_progress->cancel();
    m_progress = std::make_shared<Progress>();
    {
        const std::scoped_lock lock(m_lock);
        m_waiting.push_back({std::move(work), m_progress, {}});
    }
    const auto begin = [this] { m_threads.start([this] { runNext(); }); };
    // Even at a low priority, it would take a core from the drawing that is under way.
    m_givesWay ? QTimer::singleShot(0, this, begin) : begin();
    emit busyChanged();
}

void JobRunner::runNext() {
#ifdef Q_OS_LINUX
    // Qt's thread priorities have no effect on Linux, where this applies to one thread.
    if (m_givesWay) setpriority(PRIO_PROCESS, 0, 10);
#endif
    const Job job = takeFirst(m_waiting);
    Delivery delivery;
    try {
        job.progress->throwIfCancelled();
        delivery = job.work(*job.progress);
    } catch (const Cancelled&) {
        return;
    } catch (const std::exception& error) {
        delivery = [this, message = QString::fromUtf8(error.what())] { emit failed(message); };
    }
    {
        const std::scoped_lock lock(m_lock);
        m_ended.push_back({{}, job.progress, std::move(delivery)});
    }
    emit ended(QPrivateSignal());
}

void JobRunner::deliverNext() {
    const Job job = takeFirst(m_ended);
    if (job.progress->cancelled()) return; // checked on the GUI thread, so that a late result cannot win
    m_progress.reset();
    job.delivery();
    emit busyChanged();
}

JobRunner::Job JobRunner::takeFirst(std::deque<Job>& jobs) {
    const std::scoped_lock lock(m_lock);
    Job first = std::move(jobs.front());
    jobs.pop_front();
    return first;
}

} // namespace hw
