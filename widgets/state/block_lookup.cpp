#include "widgets/state/block_lookup.h"

#include "core/output/wording/model.h"
#include "widgets/state/selection.h"

namespace hw {

BlockLookup::BlockLookup(Selection& selection)
    : QObject(&selection),
      m_selection(selection),
      m_modulesJob(selection.newJob(this)),
      m_searchJob(selection.newJob(this)) {
    m_modulesJob.giveWayToWindow();
    connect(&selection, &Selection::historyChanged, this, &BlockLookup::followHistory);
    connect(&selection, &Selection::optionChanged, this, [this](const QString& key) {
        if (key == searchOption) search();
    });
}

void BlockLookup::followHistory() {
    if (m_history == m_selection.history()) return;
    m_history = m_selection.history();
    m_modulesJob.cancel();
    m_searchJob.cancel();
    m_modules.reset();
    m_highlight.reset();
    if (!m_history) return;
    m_modulesJob.start(
        [run = m_selection.run(), id = m_selection.historyId(), history = m_history](Progress& progress) {
            return std::make_shared<const ModuleIndex>(run->analysis, id, *history, progress);
        },
        [this](const std::shared_ptr<const ModuleIndex>& modules) {
            m_modules = modules;
            emit modulesChanged();
            if (!m_selection.option(searchOption).isEmpty()) search();
        });
}

void BlockLookup::take(const std::shared_ptr<const Highlight>& highlight) {
    m_searchJob.cancel();
    if (std::exchange(m_highlight, highlight) != highlight) emit highlightChanged();
}

void BlockLookup::search() {
    const std::string text = m_selection.option(searchOption).trimmed().toStdString();
    if (text.empty() || !m_history) return take(nullptr);
    const auto work = [history = m_history, modules = m_modules, text](Progress&) {
        return std::make_shared<const Highlight>(searchBlocks(*history, modules.get(), text, labelOf));
    };
    m_searchJob.start(work, [this](const std::shared_ptr<const Highlight>& found) { take(found); });
}

void BlockLookup::pick(std::span<const AllocId> blocks) {
    if (blocks.empty() || !m_history) return search();
    Highlight picked{std::vector<bool>(m_history->blocks().ids().size())};
    for (const AllocId block : blocks) picked.ofBlock[indexOf(block)] = true;
    take(std::make_shared<const Highlight>(std::move(picked)));
}

} // namespace hw
