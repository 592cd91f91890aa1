#include "app/window/session.h"

#include "core/io/sink.h"
#include "core/model/format.h"
#include "core/output/export/bundle.h"
#include "core/text/text.h"
#include "widgets/controls/theme.h"

#include <QFile>

#include <variant>

namespace hw {

Session::Session() {
    connect(&m_loader, &JobRunner::failed, this, &Session::failed);
    connect(&m_selection, &Selection::failed, this, &Session::failed);
    connect(&m_selection.runs(), &RunList::chosen, this, [this](RunList::Pair pair) { show(pair, choices()); });
    connect(&m_following, &Following::changed, this, &Session::update);
    connect(&m_selection.notes(), &NoteBook::changed, this, [this] {
        if (!m_selection.notes().hasUnsavedChanges() || !m_selection.run()) return m_recovery.forget();
        if (const QString problem = m_recovery.keep(workspace()); !problem.isEmpty())
            emit failed("The notes would not survive a crash. " + problem);
    });
}

Workspace Session::workspace() {
    Workspace result{m_runs.a().inputs, m_runs.b().inputs, m_selection.state(), m_selection.notes().all()};
    if (m_runs.study)
        for (const OpenRun& run : m_runs.all) result.listed.push_back(run.inputs);
    return result;
}

ReportSubject Session::subject() {
    return {m_runs.a().loaded, m_runs.b().loaded, m_selection.state(), m_selection.notes().all()};
}

ViewState Session::choices() {
    ViewState view{.options = m_selection.run() ? m_selection.state().options : ViewState().options};
    std::erase_if(view.options, [](const auto& option) {
        return option.first.ends_with(".span") || option.first.starts_with("flame.") || option.first == "tabs";
    });
    // A fix is of one verdict, and the axis that suits a run is its own.
    view.options.erase("timeline.axis");
    if (!view.options["whatif.fix"].empty())
        std::erase_if(view.options, [](const auto& option) { return option.first.starts_with("whatif."); });
    return view;
}

void Session::OpenRun::read(Follower::Keeps keeps, Fixes fixes, Progress& progress) {
    if (loaded) return;
    if (!inputs.demo) follower = std::make_shared<Follower>(inputs.paths, inputs.options, keeps);
    loaded = !follower               ? load(inputs, progress)
             : fixes == Fixes::Later ? follower->readVerdictFirst(progress)
                                     : follower->read(progress);
}

Session::OpenRuns Session::OpenRuns::of(const Workspace& workspace) {
    OpenRuns runs;
    for (const RunInputs& inputs : workspace.listed) runs.all.push_back({inputs});
    const auto placeOf = [&runs](const RunInputs& inputs, std::optional<std::size_t> taken) {
        for (std::size_t i = 0; i < runs.all.size(); ++i)
            if (runs.all[i].inputs == inputs && i != taken) return i;
        runs.all.push_back({inputs});
        return runs.all.size() - 1;
    };
    runs.shown.a = placeOf(workspace.run, std::nullopt);
    if (!workspace.compared.empty()) runs.shown.b = placeOf(workspace.compared, runs.shown.a);
    return runs;
}

const Session::OpenRun& Session::OpenRuns::at(std::optional<std::size_t> index) const {
    static const OpenRun none;
    return index && *index < all.size() ? all[*index] : none;
}

Session::OpenRuns Session::OpenRuns::withA(RunInputs inputs) const {
    OpenRuns runs = *this;
    runs.all.resize(std::max<std::size_t>(1, all.size()));
    runs.all[shown.a] = {std::move(inputs)};
    return runs;
}

void Session::fetch(const OpenRuns& runs, const std::function<ViewState()>& view, Fixes fixes) {
    const RunInputs& awaited = std::ranges::find(runs.all, nullptr, &OpenRun::loaded)->inputs;
    const auto count = static_cast<std::size_t>(std::ranges::count(runs.all, nullptr, &OpenRun::loaded));
    m_awaited = count > 2      ? toQt(counted(count, "run"))
                : awaited.demo ? "the demo"
                               : toQt(printable(awaited.paths.front()));
    emit loading();
    using Loaded = std::variant<OpenRuns, ColumnsNeeded>;
    const auto work = [runs, fixes](Progress& progress) -> Loaded {
        try {
            OpenRuns read{runs.all, runs.shown, nullptr};
            // Of many runs, only the two that are shown hold a history, and the selection fetches those.
            const bool areMany = read.all.size() > 2;
            std::vector<RunPtr> loaded;
            for (OpenRun& run : read.all) {
                run.read(areMany ? Follower::Keeps::DigestsOnly : Follower::Keeps::History, fixes, progress);
                loaded.push_back(run.loaded);
            }
            if (areMany) read.study = std::make_shared<const Study>(std::move(loaded), progress);
            return read;
        } catch (const ColumnsNeeded& error) {
            return error;
        }
    };
    m_loader.start(work, [this, inputs = runs.a().inputs, alone = runs.all.size() == 1, view](const Loaded& loaded) {
        if (const auto* read = std::get_if<OpenRuns>(&loaded)) return take(*read, view());
        const auto& error = std::get<ColumnsNeeded>(loaded);
        emit failed(QString::fromUtf8(error.what()));
        if (error.columns.empty() || !alone) return;
        emit columnsNeeded(inputs.options, error.columns, [this, inputs, view](const RunOptions& options) {
            fetch(OpenRuns().withA({inputs.paths, inputs.demo, options}), view);
        });
    });
}

void Session::take(OpenRuns runs, const ViewState& view) {
    m_runs = std::move(runs);
    show(m_runs.shown, view);
}

void Session::show(RunList::Pair pair, const ViewState& view) {
    m_runs.shown = pair;
    const OpenRun& a = m_runs.a();
    const OpenRun& b = m_runs.b();
    m_following.follow({{a.follower, a.loaded}, {b.follower, b.loaded}});
    m_selection.runs().set(m_runs.study, pair);
    m_selection.show(a.loaded, b.loaded, view);
    if (m_selection.notes().hasUnsavedChanges()) m_recovery.keep(workspace());
}

void Session::update(const std::vector<RunPtr>& runs) {
    if (runs.front()) m_runs.all[m_runs.shown.a].loaded = runs.front();
    if (runs.back()) m_runs.all[*m_runs.shown.b].loaded = runs.back();
    m_selection.update(m_runs.a().loaded, m_runs.b().loaded);
}

bool Session::mayOpen(const Workspace& stored) {
    const std::vector<std::string> hosts = hostsOf(stored);
    return hosts.empty() || (m_mayConnect && m_mayConnect(hosts));
}

void Session::open(const Opening& opening) {
    if (!opening.path.empty() && !mayOpen(opening.workspace)) return;
    // A workspace may have a fix chosen.
    const bool isPlain = opening.path.empty() && opening.workspace.compared.empty();
    const auto view = [this, opening] {
        m_path = QFile::decodeName(opening.path.c_str());
        m_selection.notes().load(opening.workspace.notes);
        emit opened(opening);
        return opening.workspace.view;
    };
    fetch(OpenRuns::of(opening.workspace), view, isPlain ? Fixes::Later : Fixes::Now);
}

void Session::recover(const QString& path) {
    try {
        const Workspace found = readWorkspace(QFile::encodeName(path).toStdString());
        if (!mayOpen(found)) return;
        fetch(OpenRuns::of(found), [this, found, path] {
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
    if (inputs().demo)
        return emit failed("Nothing can be added to the demo. Use File › Open to open these on their own.");
    RunInputs run = inputs();
    run.paths.insert(run.paths.end(), paths.begin(), paths.end());
    fetch(m_runs.withA(std::move(run)), [this] { return choices(); });
}

/// The run that was B stays in the list.
void Session::compareWith(const std::vector<std::string>& paths) {
    OpenRuns runs = m_runs;
    runs.shown.b = runs.all.size();
    runs.all.push_back({{paths, false, {}}});
    fetch(runs, [this] { return choices(); });
}

void Session::readWith(const RunOptions& options) {
    fetch(m_runs.withA({inputs().paths, inputs().demo, options}), [this] { return choices(); });
}

void Session::swapRuns() {
    if (!m_runs.shown.b) return;
    ViewState view = choices();
    view.offset = -m_selection.comparison()->offset;
    view.step = m_selection.otherRun()->state().step;
    show({*m_runs.shown.b, m_runs.shown.a}, view);
}

/// One of many stays in their list.
void Session::closeRun(int run) {
    if (!m_runs.shown.b) return;
    const std::size_t kept = run == 0 ? *m_runs.shown.b : m_runs.shown.a;
    m_runs.study ? show({kept, std::nullopt}, choices()) : take({{m_runs.all[kept]}, {}, nullptr}, choices());
}

void Session::reload() {
    if (m_selection.run()) fetch(OpenRuns::of(workspace()), [this] { return m_selection.stateAmongSteps(); });
}

bool Session::save(const QString& path) {
    try {
        const std::string target = QFile::encodeName(path).toStdString();
        refuseToOverwrite(inputPathsOf(subject()), target);
        for (const OpenRun& run : m_runs.all) refuseToOverwrite(run.loaded->inputPaths, target);
        if (isBundleFile(target)) throw FileError(target, "is a bundle, whose data a workspace would replace");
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
