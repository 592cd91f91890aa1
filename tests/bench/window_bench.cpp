// Times the real window. bench.py runs it: see docs/performance.md.
#include "app/report/report_files.h"
#include "app/window/main_window.h"
#include "widgets/shell/dock_area.h"
#include "widgets/views/events/events_panel.h"
#include "widgets/views/flame/flame_view.h"
#include "widgets/views/segments/segment_view.h"
#include "widgets/views/steps/steps_view.h"
#include "widgets/views/timeline/scrubber.h"
#include "widgets/views/timeline/timeline_view.h"
#include "widgets/views/verdict/verdict_panel.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QHelpEvent>
#include <QProgressBar>
#include <QSlider>
#include <QTableView>
#include <QTimer>
#include <QToolTip>
#include <fmt/core.h>

#include <fstream>

using namespace hw;

namespace {

double millisecondsOf(const QElapsedTimer& clock) { return static_cast<double>(clock.nsecsElapsed()) / 1e6; }

/// The longest time between two notes.
class Gaps {
public:
    Gaps() { m_clock.start(); }
    void note() {
        m_longest = std::max(m_longest, millisecondsOf(m_clock));
        m_clock.start();
    }
    double longest() { return note(), m_longest; }

private:
    QElapsedTimer m_clock;
    double m_longest = 0;
};

class WindowBench {
public:
    WindowBench(RunInputs run, bool opensAtOnce)
        : m_opening{{.run = std::move(run)}, {}}, m_window(opensAtOnce ? m_opening : Opening()) {
        m_window.resize(1600, 1000);
        m_pulse.setTimerType(Qt::PreciseTimer);
        m_pulse.start(1);
    }

    void showVerdict() {
        m_window.show();
        until([this] { return !session().loader().busy() && m_window.centralWidget()->updatesEnabled(); });
        if (!selection().run()) throw std::runtime_error("the run does not load");
    }

    void showFixes() {
        showVerdict();
        until([this] { return !session().following().awaitsFixes(); });
    }

    void measureAll() {
        m_window.show();
        pause(300);
        const double loadTime = load();
        for (const auto& [stacking, colour] :
             {std::pair("category", "category"), {"category", "site"}, {"blocks", "module"}, {"blocks", "category"}}) {
            selection().setOption("timeline.stack", stacking);
            selection().setOption("timeline.colour", colour);
            moveAbout(view<TimelineView>(),
                      fmt::format("timeline of {} by {}", stacking == std::string("blocks") ? "allocations" : "totals",
                                  colour));
        }
        moveAbout(view<StepsView>(), "steps");
        hover(view<FlameView>(), "flame");
        hover(view<SegmentView>(), "segments");
        const auto steps = static_cast<double>(selection().steps().size());
        frames("select a step",
               [&](double at) { selection().selectStep(static_cast<std::size_t>(std::fmod(at * 37, 1) * steps)); });
        auto* slider = m_window.findChild<Scrubber*>()->findChild<QSlider*>();
        frames("segments: scrub", [slider](double at) { slider->setValue(static_cast<int>(at * slider->maximum())); });
        selection().selectVerdict();
        settle();
        for (const char* table : {"model", "sites", "events"})
            watched(table, [this, table] { view<DockArea>().bringUp(table); });
        auto& events = view<EventsPanel>().table();
        frames("events: step", [&events](double) { events.selectRow(events.currentIndex().row() - 1); });
        watched("search", [this] { selection().setOption(searchOption, "mlp"); });
        selection().setOption(searchOption, "");
        view<DockArea>().toggleMaximized(view<DockArea>().dock("timeline"));
        moveAbout(view<TimelineView>(), "maximized timeline");
        view<DockArea>().toggleMaximized(view<DockArea>().dock("timeline"));
        selection().selectVerdict();
        settle();
        watched("what-if", [this] { selection().setOption("whatif.conf", "expandable_segments:True"); });
        selection().setOption("whatif.conf", "");
        watched("report", [this] { reportFiles(session().subject(), {}, "report.png"); });
        cancel(loadTime);
        watched("reload", [this] { session().reload(); });
    }

    /// Every other load is cancelled on its way.
    void cycle(int count) {
        for (int round = 1; round <= count; ++round) {
            MainWindow window;
            window.show();
            window.session().open(m_opening);
            pause(round % 7 * 5);
            window.session().loader().cancel();
            window.session().open(m_opening);
            until([&window] { return !window.session().busy(); });
            window.close();
            std::string line;
            for (std::ifstream status("/proc/self/status"); round % 20 == 0 && std::getline(status, line);)
                if (line.starts_with("VmRSS")) fmt::print("after {}: {}\n", round, line);
        }
    }

    /// It adds lines to the log, which is the last path.
    void follow() {
        m_window.show();
        load();
        settle();
        constexpr double idle = 20'000;
        m_pulse.stop();
        const std::clock_t before = std::clock();
        QEventLoop loop;
        QTimer::singleShot(static_cast<int>(idle), &loop, &QEventLoop::quit);
        loop.exec();
        fmt::print("idle: {:.2f}% of a core\n",
                   1e5 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / idle);
        m_pulse.start(1);

        session().following().setEnabled(false);
        const RunInputs& inputs = m_opening.workspace.run;
        Follower follower(inputs.paths, inputs.options, Follower::Keeps::History);
        Progress progress;
        selection().update(follower.poll(progress), nullptr);
        StepNumber step = selection().run()->analysis.lastStep().value_or(0);
        frames("a new step, from noticing it until it is drawn", [&](double) {
            std::ofstream(inputs.paths.back(), std::ios::app)
                << fmt::format("step {} | loss 1.3 | tokens 4000 | max_len 1300 | peak_mem 18.8 GiB\n", ++step);
            selection().update(follower.poll(progress), nullptr);
        });
    }

private:
    Session& session() { return m_window.session(); }
    Selection& selection() { return m_window.selection(); }
    template <class View> View& view() { return *m_window.findChild<View*>(); }

    /// Returns when what was posted has been laid out, painted and sent to the display.
    template <class Done> static void until(Done done) {
        while (!done()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        for (int pass = 0; pass < 3; ++pass) QApplication::processEvents();
        QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }
    void settle() {
        until([this] { return !session().busy(); });
    }
    static void pause(double milliseconds) {
        QElapsedTimer clock;
        clock.start();
        until([&] { return millisecondsOf(clock) >= milliseconds; });
    }

    template <class Act> double watched(const char* what, Act act) {
        Gaps blocked;
        const auto beat = QObject::connect(&m_pulse, &QTimer::timeout, [&blocked] { blocked.note(); });
        QElapsedTimer clock;
        clock.start();
        act();
        settle();
        const double time = millisecondsOf(clock);
        fmt::print("{}: {:.0f} ms; the GUI thread was blocked {:.0f} ms at most\n", what, time, blocked.longest());
        QObject::disconnect(beat);
        return time;
    }

    double load() {
        Gaps still;
        const auto moved =
            QObject::connect(m_window.findChild<QProgressBar*>(), &QProgressBar::valueChanged, [&] { still.note(); });
        double longest = 0;
        const double time = watched("load, until every view is drawn", [&] {
            session().open(m_opening);
            showVerdict();
            longest = still.longest();
        });
        QObject::disconnect(moved);
        fmt::print("the progress bar stood still {:.0f} ms at most\n", longest);
        return time;
    }

    /// The window drops a cancelled job at once, so this times the job itself, until its memory is given back.
    void cancel(double loadTime) {
        double longest = 0;
        constexpr int tries = 16;
        for (int share = 1; share < tries; ++share) {
            std::atomic<bool> ended = false;
            JobRunner job;
            job.start(
                [&](Progress& progress) {
                    const auto ending = qScopeGuard([&ended] { ended = true; });
                    return hw::load(m_opening.workspace.run, progress) != nullptr;
                },
                [](bool) {});
            pause(loadTime * share / tries);
            QElapsedTimer clock;
            clock.start();
            job.cancel();
            until([&ended] { return ended.load(); });
            longest = std::max(longest, millisecondsOf(clock));
        }
        fmt::print("cancel, at {} points of the load: the work stopped within {:.0f} ms\n", tries - 1, longest);
    }

    /// `act` gets a share that rises from 0 to 1.
    template <class Act> void frames(const std::string& what, Act act) {
        if (!what.starts_with(qgetenv("ONLY").toStdString())) return;
        settle();
        std::vector<double> times(200);
        for (std::size_t frame = 0; frame < times.size(); ++frame) {
            QElapsedTimer clock;
            clock.start();
            act(static_cast<double>(frame) / static_cast<double>(times.size()));
            settle();
            times[frame] = millisecondsOf(clock);
        }
        std::ranges::sort(times);
        fmt::print("{}: median {:.1f} ms, 95th percentile {:.1f} ms, worst {:.1f} ms\n", what, times[times.size() / 2],
                   times[times.size() * 95 / 100], times.back());
    }

    static void turnWheel(const PlotView& plot, QPoint angle) {
        const QPointF at = plot.area().center();
        QWheelEvent event(at, plot.canvas()->mapToGlobal(at), {}, angle, {}, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(plot.canvas(), &event);
    }

    void moveAbout(PlotView& plot, const std::string& name) {
        plot.showAll();
        frames(name + ": zoom", [&plot](double at) { turnWheel(plot, {0, at < 0.5 ? 30 : -30}); });
        plot.zoom(0.5, plot.visibleSpan().low);
        frames(name + ": pan", [&plot](double at) { turnWheel(plot, {at < 0.5 ? -10 : 10, 0}); });
        hover(plot, name);
    }

    void hover(const PlotView& plot, const std::string& name) {
        frames(name + ": hover", [&plot](double at) {
            const QRectF area = plot.area();
            const QPoint place = QPointF(area.left() + at * area.width(), area.top() + area.height() / 4).toPoint();
            QHelpEvent event(QEvent::ToolTip, place, plot.canvas()->mapToGlobal(place));
            QApplication::sendEvent(plot.canvas(), &event);
        });
        QToolTip::hideText();
    }

    Opening m_opening;
    MainWindow m_window;
    QTimer m_pulse;
};

} // namespace

/// Usage: window_bench verdict|fixes|all|cycle|follow [PATH...]. Without a path it opens the demo. For a profiler, ONLY
/// in the environment is the start of the names of the frames to draw.
int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv, argv + argc);
    const std::string& what = arguments.at(1);
    const QApplication application(argc, argv);
    const bool opensOnly = what == "verdict" || what == "fixes";
    WindowBench bench({{arguments.begin() + 2, arguments.end()}, arguments.size() == 2, {}}, opensOnly);
    if (opensOnly) {
        what == "verdict" ? bench.showVerdict() : bench.showFixes();
        std::_Exit(0);
    }
    if (what == "follow")
        bench.follow();
    else
        what == "cycle" ? bench.cycle(200) : bench.measureAll();
    return 0;
} catch (const std::exception& error) {
    qCritical("%s", error.what());
    return 1;
}
