#include "widgets/state/block_lookup.h"

#include "core/output/wording/model.h"
#include "widgets/state/selection.h"

namespace hw {

BlockLookup::BlockLookup(Selection& selection)
    : QObject(&selection),
      m_selection(selection),
      m_modulesJob(selection.newJob(this)),
      m_searchJob(selection.newJob(this)),
      m_blameJob(selection.newJob(this)) {
    m_modulesJob.giveWayToWindow();
    connect(&selection, &Selection::historyChanged, this, &BlockLookup::followHistory);
    connect(&selection, &Selection::optionChanged, this, [this](const QString& key) {
        if (key == searchOption) search();
        if (key == "timeline.colour") emit blameChanged();
    });
}

void BlockLookup::followHistory() {
    if (m_history == m_selection.history()) return;
    m_history = m_selection.history();
    m_modulesJob.cancel();
    m_searchJob.cancel();
    m_modules.reset();
    m_highlight.reset();
    m_blameJob.cancel();
    if (std::exchange(m_blame, nullptr)) emit blameChanged();
    if (!m_history) return;
    m_blameJob.start(
        [run = m_selection.run(), id = m_selection.historyId(), history = m_history](Progress&) {
            std::optional<Blame> found = blameOf(run->analysis, id, *history);
            return found ? std::make_shared<const Blame>(std::move(*found)) : nullptr;
        },
        [this](const std::shared_ptr<const Blame>& found) {
            m_blame = found;
            emit blameChanged();
        });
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
    m_searchJob.start(work, [this](const std::shared_ptr<const Highlight>& found) {
        take(found);
        if (std::exchange(m_reveals, false)) goToMatches();
    });
}

void BlockLookup::pick(std::span<const AllocId> blocks) {
    if (blocks.empty() || !m_history) return search();
    Highlight picked{std::vector<bool>(m_history->blocks().ids().size())};
    for (const AllocId block : blocks) picked.ofBlock[indexOf(block)] = true;
    take(std::make_shared<const Highlight>(std::move(picked)));
}

const Blame* BlockLookup::shownBlame() const {
    const bool isChosen = m_selection.option("timeline.colour", "cause") == "cause";
    return isChosen && m_selection.otherRun() == nullptr ? m_blame.get() : nullptr;
}

void BlockLookup::reveal(const QString& words) {
    m_selection.setOption(searchOption, words);
    m_reveals = true;
    search();
}

void BlockLookup::goToMatches() {
    if (!m_selection.moment()) return;
    const Allocations& blocks = m_history->blocks();
    const auto matchesAt = [&](EventId moment) {
        std::vector<AllocId> live = m_history->inUseAt(moment);
        std::erase_if(live, [this](AllocId block) { return !m_highlight->contains(block); });
        return live;
    };
    EventId moment = m_selection.moment()->event;
    std::vector<AllocId> live = matchesAt(moment);
    if (live.empty()) {
        std::optional<AllocId> largest;
        for (const AllocId block : blocks.ids())
            if (m_highlight->contains(block) && (!largest || blocks.size[block] >= blocks.size[*largest]))
                largest = block;
        // What only the failed request would have made is no block.
        if (!largest) m_selection.setOption(searchOption, {});
        if (largest) live = matchesAt(moment = blocks.allocatedAt[*largest]);
        m_selection.selectMoment({m_selection.historyId(), moment});
    }
    emit zoomWanted({live.empty() ? moment : blocks.allocatedAt[live.front()], after(moment)});
}

} // namespace hw
