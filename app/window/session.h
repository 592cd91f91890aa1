#pragma once

#include "app/commands/command.h"
#include "app/window/following.h"
#include "app/window/recovery.h"
#include "widgets/state/selection.h"

namespace hw {

/// What the window has open: its runs, their notes, and the workspace that they are saved in. Loading runs in the
/// background. What is open stays until the new is ready, and stays if that fails.
class Session final : public QObject {
    Q_OBJECT
public:
    using TakeOptions = std::function<void(const RunOptions&)>;

    Session();

    /// Replaces all, the notes included.
    void open(const Opening& opening);
    /// Whether a workspace may connect to these hosts. Until it is set, none may.
    void askBeforeConnecting(std::function<bool(const std::vector<std::string>& hosts)> ask) {
        m_mayConnect = std::move(ask);
    }
    /// Opens what a window that crashed had not saved.
    void recover(const QString& path);
    void addToRun(const std::vector<std::string>& paths);
    void compareWith(const std::vector<std::string>& paths);
    void swapRuns();
    /// 0 for A, 1 for B.
    void closeRun(int run);
    void reload();

    /// Loads the open run again with other options, and keeps the notes.
    void readWith(const RunOptions& options);

    /// Returns false, and says why through `failed`, if it cannot.
    bool save(const QString& path);
    [[nodiscard]] const QString& workspacePath() const { return m_path; }
    [[nodiscard]] const RunInputs& inputs() const { return m_runs.a().inputs; }
    [[nodiscard]] Workspace workspace();
    [[nodiscard]] ReportSubject subject();

    Selection& selection() { return m_selection; }
    /// The name of what is being loaded.
    [[nodiscard]] const QString& awaited() const { return m_awaited; }
    JobRunner& loader() { return m_loader; }
    Following& following() { return m_following; }
    [[nodiscard]] bool busy() { return m_loader.busy() || m_following.awaitsFixes() || !m_selection.settled(); }

signals:
    void loading();
    void opened(const hw::Opening& opening);
    void failed(const QString& message);
    /// A log can be read if the user picks its columns. `resume` goes on with what was being opened or added.
    void columnsNeeded(const hw::RunOptions& options, const std::vector<std::string>& columns,
                       const hw::Session::TakeOptions& resume);

private:
    struct OpenRun {
        RunInputs inputs;
        RunPtr loaded;                      ///< null until it is
        std::shared_ptr<Follower> follower; ///< that read it

        /// Does nothing if it is loaded already.
        void read(Follower::Keeps keeps, Fixes fixes, Progress& progress);
    };
    struct OpenRuns {
        std::vector<OpenRun> all;
        RunList::Pair shown;
        std::shared_ptr<const Study> study; ///< of more than two

        static OpenRuns of(const Workspace& workspace);
        [[nodiscard]] const OpenRun& a() const { return at(shown.a); }
        [[nodiscard]] const OpenRun& b() const { return at(shown.b); }
        /// An empty one where there is none.
        [[nodiscard]] const OpenRun& at(std::optional<std::size_t> index) const;
        /// With other inputs for A, which are still to be read.
        [[nodiscard]] OpenRuns withA(RunInputs inputs) const;
    };

    bool mayOpen(const Workspace& stored);
    /// Loads those that are not loaded. `view` is called when they are there.
    void fetch(const OpenRuns& runs, const std::function<ViewState()>& view, Fixes fixes = Fixes::Now);
    void take(OpenRuns runs, const ViewState& view);
    void show(RunList::Pair pair, const ViewState& view);
    /// Takes the runs that have grown, and keeps the user's place in them.
    void update(const std::vector<RunPtr>& runs);
    /// The choices of the views, without what belongs to one run's steps.
    [[nodiscard]] ViewState choices();

    Selection m_selection;
    JobRunner m_loader;
    OpenRuns m_runs;
    QString m_path;
    QString m_awaited;
    Following m_following;
    std::function<bool(const std::vector<std::string>&)> m_mayConnect;
    Recovery m_recovery;
};

} // namespace hw
