#include "app/window/following.h"

#include "app/window/pasted_texts.h"
#include "core/model/format.h"
#include "core/output/wording/phrase.h"
#include "core/run/remote/host_path.h"
#include "core/run/remote/ssh.h"
#include "widgets/controls/theme.h"

namespace hw {

Following::Following() {
    m_job.giveWayToWindow();
    m_pause.setSingleShot(true);
    m_pause.setInterval(500);
    m_clock.setInterval(1000);
    connect(&m_pause, &QTimer::timeout, this, &Following::poll);
    connect(&m_clock, &QTimer::timeout, this, &Following::describe);
}

void Following::follow(std::vector<Followed> runs) {
    const bool isSame = !m_runs.empty() && m_runs.front().follower == runs.front().follower;
    m_runs = std::move(runs);
    m_problem.clear();
    if (!isSame) {
        m_hasGrown = false;
        m_lastHeard = m_lastStep = std::nullopt;
    }
    if (!m_job.busy()) m_pause.start(awaitsFixes() ? 0 : 500);
    describe();
}

void Following::setEnabled(bool enabled) {
    m_enabled = enabled;
    if (enabled && !m_job.busy()) m_pause.start();
    describe();
}

Following::News Following::newsOf(const std::vector<Followed>& runs, Progress& progress) {
    News news{.runs = std::vector<RunPtr>(runs.size())};
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const std::shared_ptr<Follower>& follower = runs[i].follower;
        if (!follower) continue;
        try {
            news.runs[i] = runs[i].awaitsFixes() ? follower->read(progress) : follower->poll(progress);
        } catch (const ConnectionRefused& error) {
            news.refused = true;
            news.problem = QString("No longer following: %1. Reload to connect again.").arg(error.what());
        } catch (const std::exception& error) {
            progress.throwIfCancelled();
            news.problem = QString("%1. Trying again.").arg(error.what());
        }
        if (i == 0) news.lastHeard = follower->lastHeard();
        news.pause = std::max(news.pause, follower->pause());
    }
    return news;
}

// A poll is never cancelled but by the window's end, since its follower would not tell of that change again.
void Following::poll() {
    std::vector<std::shared_ptr<Follower>> followers(m_runs.size());
    std::ranges::transform(m_runs, followers.begin(), &Followed::follower);
    if (!(m_enabled || awaitsFixes()) || std::ranges::count(followers, nullptr) == std::ssize(followers)) return;
    m_job.start([runs = m_runs](Progress& progress) { return newsOf(runs, progress); },
                [this, followers](const News& polled) {
                    // The runs may have been swapped, closed or replaced meanwhile.
                    News news = polled;
                    news.runs.assign(m_runs.size(), nullptr);
                    for (std::size_t i = 0; i < m_runs.size(); ++i)
                        if (const auto old = std::ranges::find(followers, m_runs[i].follower); old != followers.end())
                            news.runs[i] = polled.runs[static_cast<std::size_t>(old - followers.begin())];
                    if (m_runs.front().follower != followers.front()) news = {.runs = news.runs};
                    take(news);
                });
}

void Following::take(const News& news) {
    m_problem = news.problem;
    m_lastHeard = news.lastHeard;
    if (const RunPtr& run = news.runs.front()) {
        m_hasGrown = m_hasGrown || !m_runs.front().awaitsFixes();
        if (run->analysis.lastStep() != m_runs.front().run->analysis.lastStep()) m_lastStep = Clock::now();
    }
    for (std::size_t i = 0; i < m_runs.size(); ++i)
        if (news.runs[i]) m_runs[i].run = news.runs[i];
    if (!news.refused) m_pause.start(news.pause);
    if (std::ranges::count(news.runs, nullptr) < std::ssize(news.runs)) emit changed(news.runs);
    describe();
}

void Following::describe() {
    constexpr std::chrono::minutes stillAlive(30);
    QString status = m_problem;
    if (const Run* run = m_enabled && m_lastHeard && status.isEmpty() ? m_runs.front().run.get() : nullptr) {
        const Analysis& analysis = run->analysis;
        const auto since = [](Clock::time_point time) {
            return Value::term(formatDuration(std::chrono::duration<double>(Clock::now() - time).count()));
        };
        const bool isOver = analysis.hasEnded() || analysis.failure() != nullptr;
        const bool seemsAlive = analysis.lastStep() && !isOver && !PastedTexts::isPasted(run->inputPaths.back()) &&
                                (Clock::now() - *m_lastHeard < stillAlive || hostPathOf(run->inputPaths.back()));
        if (m_hasGrown || seemsAlive)
            status = toQt(
                fill("{?ended}The job ended[ after {step}], {heard} ago.|Following {name}: [{step} came {came} ago|"
                     "the job last wrote {heard} ago[, at {step}]].",
                     {{"name", Value::term(run->name)},
                      {"ended", analysis.hasEnded()},
                      {"step", Value::step(analysis.lastStep())},
                      {"came", m_lastStep && !isOver ? since(*m_lastStep) : Value()},
                      {"heard", since(*m_lastHeard)}},
                     Wording(analysis.facts)));
    }
    if (status.isEmpty())
        m_clock.stop();
    else if (!m_clock.isActive())
        m_clock.start();
    if (std::exchange(m_status, status) != status) emit statusChanged();
}

} // namespace hw
