#include "widgets/job_runner.h"

namespace hw {

JobRunner::~JobRunner() {
    if (m_progress) m_progress->cancel();
    m_threads.waitForDone();
}

void JobRunner::cancel() {
    if (!m_progress) return;
    m_progress->cancel();
    m_progress.reset();
    emit busyChanged();
}

void JobRunner::launch(std::function<Delivery(Progress&)> job) {
    if (m_progress) m_progress->cancel();
    m_progress = std::make_shared<Progress>();
    m_threads.start([this, job = std::move(job), progress = m_progress] {
        Delivery delivery;
        try {
            progress->throwIfCancelled();
            delivery = job(*progress);
        } catch (const Cancelled&) {
            return;
        } catch (const std::exception& error) {
            delivery = [this, message = QString::fromUtf8(error.what())] { emit failed(message); };
        }
        const auto deliver = [this, delivery, progress] {
            if (progress->cancelled()) return; // checked on the GUI thread, so that a late result cannot win
            m_progress.reset();
            delivery();
            emit busyChanged();
        };
        QMetaObject::invokeMethod(this, deliver, Qt::QueuedConnection);
    });
    emit busyChanged();
}

} // namespace hw
