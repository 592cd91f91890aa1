#pragma once

#include "core/analysis/explore/blame.h"
#include "core/analysis/explore/module_index.h"
#include "core/analysis/explore/word_filter.h"
#include "widgets/state/job_runner.h"

namespace hw {

class Selection;

/// The option that holds the one search of all views. Workspaces know it by this name.
inline constexpr const char* searchOption = "flame.search";

/// What the views know of the selected history's blocks: the module of each, and which are lit up.
class BlockLookup final : public QObject {
    Q_OBJECT
public:
    explicit BlockLookup(Selection& selection);

    /// Null until it is built.
    [[nodiscard]] const std::shared_ptr<const ModuleIndex>& modules() const { return m_modules; }
    /// Null unless something is searched for or picked.
    [[nodiscard]] const std::shared_ptr<const Highlight>& highlight() const { return m_highlight; }
    /// Lights these up in place of the search's matches. With none, the search counts again.
    void pick(std::span<const AllocId> blocks);
    /// Searches, goes to a moment at which some of the matches are live, and has the timeline zoom to those.
    void reveal(const QString& words);

    /// Null unless the verdict blames something in this history.
    [[nodiscard]] const std::shared_ptr<const Blame>& blame() const { return m_blame; }
    [[nodiscard]] bool knowsBlame() const { return !m_blameJob.busy(); }
    /// Also null if the user has chosen other colours, or compares two runs.
    [[nodiscard]] const Blame* shownBlame() const;

signals:
    void blameChanged();
    void zoomWanted(hw::EventRange events);
    void modulesChanged();
    void highlightChanged();

private:
    void followHistory();
    void search();
    void goToMatches();
    void take(const std::shared_ptr<const Highlight>& highlight);

    Selection& m_selection;
    JobRunner& m_modulesJob;
    JobRunner& m_searchJob;
    JobRunner& m_blameJob;
    std::shared_ptr<const Blame> m_blame;
    bool m_reveals = false;
    HistoryPtr m_history;
    std::shared_ptr<const ModuleIndex> m_modules;
    std::shared_ptr<const Highlight> m_highlight;
};

} // namespace hw
