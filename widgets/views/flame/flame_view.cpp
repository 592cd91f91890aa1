#include "widgets/views/flame/flame_view.h"

#include "core/model/format.h"
#include "core/output/wording/model.h"
#include "widgets/controls/block_colours.h"
#include "widgets/controls/choice.h"
#include "widgets/controls/open_in_editor.h"
#include "widgets/controls/search_field.h"
#include "widgets/controls/theme.h"
#include "widgets/notes/anchors.h"
#include "widgets/views/flame/flame_scope.h"

#include <QLineEdit>
#include <QMenu>

namespace hw {

FlameView::FlameView(Selection& selection)
    : PlotView(selection, "flame", "Flame", {}),
      m_search(addControl(searchField(selection, searchOption, "Search", "Search all views"))),
      m_scope(addControl(new Choice(selection, "flame.scope", "Which blocks to show"))),
      m_direction(addControl(new Choice(selection, "flame.shape", "Which frames to show, and in which order",
                                        {{"down", "top-down"},
                                         {"up", "bottom-up"},
                                         {"down-all", "top-down, all frames"},
                                         {"up-all", "bottom-up, all frames"}}))),
      m_job(selection.newJob(this)) {
    onScreenOnly(*m_search);
    for (const auto signal : {&BlockLookup::modulesChanged, &BlockLookup::highlightChanged, &BlockLookup::blameChanged})
        connect(&selection.lookup(), signal, this, &FlameView::fetch);
    connect(&selection, &Selection::rangeChanged, this, &FlameView::followRange);
    connect(&selection, &Selection::deviceChanged, this, &FlameView::offerScopes);
    for (const auto signal :
         {&Selection::momentChanged, &Selection::historyChanged, &Selection::rangeChanged, &Selection::otherRunChanged})
        connect(&selection, signal, this, &FlameView::fetch);
    connect(&selection, &Selection::detailsChanged, this, [this, &selection] {
        if (!selection.history() || !selection.moment()) fetch(); // for the reason why there is none
    });
    for (const Choice* choice : {m_scope, m_direction}) connect(choice, &Choice::chosen, this, &FlameView::fetch);
}

void FlameView::offerScopes() {
    std::vector<Choice::Item> items{{"cursor", "live at the cursor"},
                                    {"peak", "live at the step's peak"},
                                    {"allocated", "all that the step allocated"},
                                    {"left", "what the step left behind"},
                                    {"typical", "against a typical step"},
                                    {"range", "allocated in the marked range"}};
    if (selection().otherRun() != nullptr) {
        items.front().label = "A, live at the cursor";
        items.insert(items.begin(), {"rival", "B against A"});
    }
    m_scope->setItems(std::move(items));
}

/// A range that has just been marked is what the user wants to see, until it is cleared.
void FlameView::followRange() {
    const bool showsRange = m_scope->value() == "range";
    if (selection().range() && !showsRange) {
        m_scopeBeforeRange = m_scope->value();
        selection().setOption("flame.scope", "range");
    } else if (!selection().range() && showsRange) {
        selection().setOption("flame.scope", m_scopeBeforeRange);
    }
}

void FlameView::fetch() {
    const Blame* blame = selection().lookup().shownBlame();
    const FlameOptions options{
        .bottomUp = m_direction->value().startsWith("up"),
        .allFrames = m_direction->value().endsWith("all"),
        .annotated = selection().history().get(),
        .modules = selection().lookup().modules(),
        .highlight = selection().lookup().highlight(),
        .blamed = blame != nullptr ? std::shared_ptr<const Highlight>(selection().lookup().blame(), &blame->blocks)
                                   : nullptr};
    const FlameRequest request = requestFlame(selection(), m_scope->value(), options);
    m_job.cancel();
    if (!request.build) return take(nullptr, request.subject);
    m_job.start([build = request.build](Progress&) { return std::make_shared<const Flame>(build()); },
                [this, subject = request.subject](const std::shared_ptr<const Flame>& flame) { take(flame, subject); });
}

void FlameView::take(std::shared_ptr<const Flame> flame, const QString& subject) {
    m_flame = std::move(flame);
    m_boxes.clear();
    m_cursor = 0;
    setNote(!m_flame                                     ? QString()
            : isStatic() && m_scope->value() != "cursor" ? m_scope->label() + " · " + subject
                                                         : subject);
    setPlaceholder(!m_flame ? subject : m_flame->nodes.front().blocks == 0 ? "There are no such blocks." : "");
    // The zoom stays on its frame from step to step.
    std::vector<std::string> path;
    for (const QString& name : selection().option("flame.focus").split('\n', Qt::SkipEmptyParts))
        path.push_back(name.toStdString());
    m_focus = m_flame ? m_flame->find(path).value_or(0) : 0;
    describeMarks();
}

void FlameView::describeMarks() {
    m_dims = m_flame && selection().lookup().highlight();
    std::vector<Legend::Entry> entries;
    if (const Flame::Node* all = m_dims && !flame().isDifference ? flame().nodes.data() : nullptr)
        entries.push_back(
            {Legend::Mark::None,
             {},
             toQt("Lit up: " + formatBytes(all->lit) + ", " + formatShare(all->lit / std::max(Bytes(1), all->bytes)))});
    if (const Blame* blame = selection().lookup().shownBlame();
        blame != nullptr && m_flame && !m_flame->isDifference && flame().nodes.front().blamed > Bytes())
        entries.push_back({Legend::Mark::Square, colourOfBlame(*blame), labelOfBlame(*blame)});
    if (m_flame && m_flame->isDifference)
        entries.insert(entries.end(), {{Legend::Mark::Square, theme::tinted(theme::warning, 0.35), "More"},
                                       {Legend::Mark::Square, theme::tinted(theme::otherRun, 0.35), "Less"}});
    legend().setEntries(std::move(entries));
    redraw();
}

void FlameView::prepare() { m_boxes = layoutFlame(flame(), m_focus, area().width(), area().height()); }

const FlameBox* FlameView::boxAt(QPointF position) const {
    const auto found = std::ranges::find_if(
        m_boxes, [&](const FlameBox& each) { return each.box.contains(position.x(), position.y()); });
    return found == m_boxes.end() ? nullptr : &*found;
}

void FlameView::focusOn(std::size_t node) {
    m_focus = node;
    m_cursor = 0;
    QStringList path;
    for (const std::string& name : flame().pathOf(node)) path.append(toQt(name));
    selection().setOption("flame.focus", path.join('\n'));
    redraw();
}

void FlameView::clickAt(QPointF position) {
    const FlameBox* box = boxAt(position);
    focusOn(box == nullptr || box->node == m_focus ? 0 : box->node);
}

QPointF FlameView::cursorPlace() const {
    return m_cursor < m_boxes.size() ? toRect(m_boxes[m_cursor].box, {}).center() : area().center();
}

bool FlameView::handleOwnKey(int key) {
    if (m_boxes.empty()) return false;
    const PixelBox here = m_boxes[std::min(m_cursor, m_boxes.size() - 1)].box;
    const auto moveTo = [this](const FlameBox* box) {
        if (box != nullptr && box >= m_boxes.data() && box < m_boxes.data() + m_boxes.size())
            m_cursor = static_cast<std::size_t>(box - m_boxes.data());
        redrawOverlay();
        return true;
    };
    switch (key) {
    case Qt::Key_Up: return moveTo(boxAt({here.left + 0.5, here.top - 1}));
    case Qt::Key_Down: return moveTo(boxAt({here.left + 0.5, here.top + here.height + 1}));
    case Qt::Key_A: return moveTo(m_cursor > 0 ? &m_boxes[m_cursor - 1] : nullptr);
    case Qt::Key_D: return moveTo(m_cursor + 1 < m_boxes.size() ? &m_boxes[m_cursor + 1] : nullptr);
    case Qt::Key_W:
    case Qt::Key_Return: return clickAt(cursorPlace()), true;
    case Qt::Key_S: return focusOn(flame().nodes[m_focus].parent), true;
    case Qt::Key_F: return focusOn(0), true;
    case Qt::Key_Escape: return focusOn(0), false;
    default: return false;
    }
}

void FlameView::addOwnActions(QMenu& menu, QPointF position) {
    if (const FlameBox* box = boxAt(position); box != nullptr && box->node != 0) {
        const Frame frame = flame().nodes[box->node].frame;
        menu.addAction("&Find this line everywhere", this,
                       [this, frame] { m_search->setText(toQt(locationOf(frame))); });
        menu.addAction("List its &blocks", this, [this, frame] {
            selection().setOption("blocks.filter", toQt(locationOf(frame)));
            emit selection().viewWanted("blocks");
        });
        addFrameActions(menu, frame);
    }
    if (m_focus != 0) menu.addAction("&Show all", this, [this] { focusOn(0); });
}

std::optional<Anchor> FlameView::anchorAt(QPointF position) const {
    const FlameBox* box = boxAt(position);
    if (box == nullptr || !selection().moment()) return std::nullopt;
    Anchor anchor = anchorIn(selection(), key());
    anchor.event = selection().moment()->event;
    if (selection().step() != nullptr) anchor.step = selection().step()->number;
    anchor.frames = flame().pathOf(box->node);
    return anchor;
}

std::optional<QPointF> FlameView::placeOf(const Anchor& anchor) const {
    const bool sameStep =
        anchor.step == (selection().step() != nullptr ? std::optional(selection().step()->number) : std::nullopt);
    const auto box = std::ranges::find(m_boxes, sameStep ? flame().find(anchor.frames) : std::nullopt, &FlameBox::node);
    if (box == m_boxes.end()) return std::nullopt;
    // Towards its right end, clear of its name.
    return QPointF(box->box.left + box->box.width * 0.85, box->box.top + box->box.height / 2);
}

QString FlameView::describeAt(QPointF position) const {
    const FlameBox* box = boxAt(position);
    if (box == nullptr) return {};
    const Flame::Node& node = flame().nodes[box->node];
    std::string text = node.frame.function;
    if (!node.frame.file.empty())
        text += "\n" + node.frame.file + (node.frame.line > 0 ? ":" + std::to_string(node.frame.line) : "");
    if (node.part()) text += "\nPart of the model (inferred): " + std::string(labelOf(*node.part()));
    if (box->isCut) text += "\nClick to see the calls below it";
    if (node.inferred) text += "\nInferred: the backward pass made these blocks for this call";
    if (flame().isDifference)
        return toQt(text + "\n" + formatBytes(node.base) + " → " + formatBytes(node.head) + " (" +
                    formatChange(node.head - node.base) + ")");
    text += "\n" + formatBytes(node.bytes) + " in " + counted(node.blocks, "block") + ", " +
            formatShare(node.bytes / flame().nodes.front().bytes) + " of all";
    for (const CategoryName& each : categories)
        if (node.categories[each.category] > Bytes())
            text += "\n    " + std::string(each.label) + ": " + formatBytes(node.categories[each.category]);
    return toQt(text);
}

} // namespace hw
