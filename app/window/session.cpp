#include "app/window/session.h"

#include "core/io/sink.h"
#include "core/text/text.h"
#include "widgets/controls/theme.h"

#include <QFile>

#include <variant>

namespace hw {

Session::Session() {
    connect(&m_loader, &JobRunner::failed, this, &Session::failed);
    connect(&m_selection, &Selection::failed, this, &Session::failed);
    connect(&m_following, &Following::changed, this, &Session::update);
    connect(&m_selection.notes(), &NoteBook::changed, this, [this] {
        if (!m_selection.notes().hasUnsavedChanges() || !m_selection.run()) return m_recovery.forget();
        if (const QString problem = m_recovery.keep(workspace()); !problem.isEmpty())
            emit failed("The notes would not survive a crash. " + problem);
    });
}

Workspace Session::workspace() {
    return {m_run.inputs, m_compared.inputs, m_selection.state(), m_selection.notes().all()};
}
ReportSubject Session::subject() {
    return {m_run.loaded, m_compared.loaded, m_selection.state(), m_selection.notes().all()};
}

ViewState Session::choices() {
    ViewState view{.options = m_selection.run() ? m_selection.state().options : ViewState().options};
    std::erase_if(view.options, [](const auto& option) {
        return option.first.ends_with(".span") || option.first.starts_with("flame.") || option.first == "tabs";
    });
    return view;
}

void Session::OpenRun::read(Progress& progress) {
    if (loaded || inputs.empty()) return;
    if (!inputs.demo) follower = std::make_shared<Follower>(inputs.paths, inputs.options, Follower::Keeps::History);
    loaded = follower ? follower->poll(progress) : load(inputs, progress);
}

void Session::fetch(const OpenRun& run, const OpenRun& compared, const std::function<ViewState()>& view) {
    const RunInputs& awaited = run.loaded ? compared.inputs : run.inputs;
    m_awaited = awaited.demo ? "the demo" : toQt(printable(awaited.paths.front()));
    emit loading();
    using Loaded = std::variant<Both<OpenRun>, ColumnsNeeded>;
    const auto work = [run, compared](Progress& progress) -> Loaded {
        try {
            Both<OpenRun> runs{run, compared};
            runs.base.read(progress);
            runs.head.read(progress);
            return runs;
        } catch (const ColumnsNeeded& error) {
            return error;
        }
    };
    m_loader.start(work, [this, inputs = run.inputs, alone = compared.inputs.empty(), view](const Loaded& loaded) {
        if (const auto* runs = std::get_if<Both<OpenRun>>(&loaded)) return take(runs->base, runs->head, view());
        const auto& error = std::get<ColumnsNeeded>(loaded);
        emit failed(QString::fromUtf8(error.what()));
        if (error.columns.empty() || !alone) return;
        emit columnsNeeded(inputs.options, error.columns, [this, inputs, view](const RunOptions& options) {
            fetch({{inputs.paths, inputs.demo, options}}, {}, view);
        });
    });
}

void Session::take(OpenRun run, OpenRun compared, const ViewState& view) {
    m_run = std::move(run);
    m_compared = std::move(compared);
    m_following.follow({{m_run.follower, m_run.loaded}, {m_compared.follower, m_compared.loaded}});
    m_selection.show(m_run.loaded, m_compared.loaded, view);
    if (m_selection.notes().hasUnsavedChanges()) m_recovery.keep(workspace());
}

void Session::update(const std::vector<RunPtr>& runs) {
    if (runs.front()) m_run.loaded = runs.front();
    if (runs.back()) m_compared.loaded = runs.back();
    m_selection.update(m_run.loaded, m_compared.loaded);
}

bool Session::mayOpen(const Workspace& stored) {
    const std::vector<std::string> hosts = hostsOf(stored);
    return hosts.empty() || (m_mayConnect && m_mayConnect(hosts));
}

void Session::open(const Opening& opening) {
    if (!opening.path.empty() && !mayOpen(opening.workspace)) return;
    fetch({opening.workspace.run}, {opening.workspace.compared}, [this, opening] {
        m_path = QFile::decodeName(opening.path.c_str());
        m_selection.notes().load(opening.workspace.notes);
        emit opened(opening);
        return opening.workspace.view;
    });
}

void Session::recover(const QString& path) {
    try {
        const Workspace found = readWorkspace(QFile::encodeName(path).toStdString());
        if (!mayOpen(found)) return;
        fetch({found.run}, {found.compared}, [this, found, path] {
            m_path.clear();
            m_selection.notes().load(found.notes, false);
            // It goes only once this window has its own copy.
            if (m_recovery.keep(found).isEmpty()) Recovery::discard(path);
            return found.view;
        });
    } catch (const FileError& error) {
        emit failed(QString::fromUtf8(error.what()));
    }
}

void Session::addToRun(const std::vector<std::string>& paths) {
    if (m_run.inputs.demo)
        return emit failed("Nothing can be added to the demo. Use File › Open to open these on their own.");
    RunInputs run = m_run.inputs;
    run.paths.insert(run.paths.end(), paths.begin(), paths.end());
    fetch({run}, m_compared, [this] { return choices(); });
}

void Session::compareWith(const std::vector<std::string>& paths) {
    fetch(m_run, {{paths, false, {}}}, [this] { return choices(); });
}

void Session::readWith(const RunOptions& options) {
    fetch({{m_run.inputs.paths, m_run.inputs.demo, options}}, m_compared, [this] { return choices(); });
}

void Session::swapRuns() {
    if (!m_compared.loaded) return;
    ViewState view = choices();
    view.offset = -m_selection.comparison()->offset;
    view.step = m_selection.otherRun()->state().step;
    take(m_compared, m_run, view);
}

void Session::closeRun(int run) {
    if (m_compared.loaded) take(run == 0 ? m_compared : m_run, {}, choices());
}

void Session::reload() {
    if (!m_selection.run()) return;
    fetch({m_run.inputs}, {m_compared.inputs}, [this] { return m_selection.stateAmongSteps(); });
}

bool Session::save(const QString& path) {
    try {
        const std::string target = QFile::encodeName(path).toStdString();
        refuseToOverwrite(inputPathsOf(subject()), target);
        writeWorkspace(workspace(), target);
        m_path = path;
        m_selection.notes().markSaved();
        emit opened({workspace(), target});
        return true;
    } catch (const FileError& error) {
        emit failed(QString::fromUtf8(error.what()));
        return false;
    }
}

} // namespace hw
