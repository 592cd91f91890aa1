#include "core/readers/snapshot/snapshot_builder.h"

#include "core/base/error.h"
#include "core/base/limits.h"

#include <algorithm>

namespace hw::snapshot {

template <class Content> std::size_t SnapshotBuilder::Pool<Content>::acquire(std::size_t limit) {
    if (unused.empty()) {
        if (lives.size() == limit) throw BadInput("too many unfinished lists or dicts");
        contents.emplace_back();
        lives.emplace_back();
        return lives.size() - 1;
    }
    const std::size_t index = unused.back();
    unused.pop_back();
    contents[index].clear();
    lives[index] = {};
    return index;
}

Value SnapshotBuilder::list() { return {Value::Kind::OpenList, m_lists.acquire(limits::openLists)}; }
Value SnapshotBuilder::dict() { return {Value::Kind::OpenDict, m_dicts.acquire(limits::openDicts)}; }

Value SnapshotBuilder::tuple(std::span<const Value> items) {
    const Value open = list();
    append(open, items);
    return close(open);
}

void SnapshotBuilder::append(Value list, std::span<const Value> items) {
    if (!list.is(Value::Kind::OpenList) || lifeOf(list).became) {
        for (const Value item : items) close(item);
        return;
    }
    Store::List& target = m_lists.contents[list.payload()];
    for (const Value item : items) {
        if (Store::isFrame(item))
            target.frames.push_back(idAt<FrameId>(item.payload()));
        else if (item.is(Value::Kind::OpenDict) && !lifeOf(item).became &&
                 Store::isEvent(m_dicts.contents[item.payload()]))
            retire(item, m_store.addEvent(target, m_dicts.contents[item.payload()]));
        else if (item != list)
            m_store.add(target, close(item));
    }
}

void SnapshotBuilder::setItems(Value dict, std::span<const Value> items) {
    Record* record = dict.is(Value::Kind::OpenDict) ? &m_dicts.contents[dict.payload()] : nullptr;
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
        if (items[i + 1] == dict) continue;
        const Value value = close(items[i + 1]);
        if (record != nullptr) m_store.setField(*record, items[i], value);
    }
}

Value SnapshotBuilder::call(Value /*callable*/, Value /*arguments*/) {
    return dict(); // items may follow, as they do for an OrderedDict
}

void SnapshotBuilder::setState(Value /*object*/, Value state) { close(state); }

bool SnapshotBuilder::readsOpcodesOf(Value list) {
    return m_way == Way::Fast && !memo.overwritten && list.is(Value::Kind::OpenList) && !lifeOf(list).became &&
           m_lists.contents[list.payload()].trace;
}

void SnapshotBuilder::appendFromOpcodes(Value list, std::string_view& bytes) {
    m_eventOpcodes.read(m_lists.contents[list.payload()], bytes);
}

/// Appends the dicts that were waiting for the list, but for the last, which the cut may have left half filled.
bool SnapshotBuilder::salvageList(Value list, std::span<const Value> items) {
    const auto isDict = [](Value item) { return item.is(Value::Kind::OpenDict); };
    const auto dicts = static_cast<std::size_t>(std::ranges::find_if_not(items, isDict) - items.begin());
    if (dicts > 1) append(list, items.first(dicts - 1));
    return list.is(Value::Kind::OpenList);
}

/// The stack holds the root, its keys and values so far, and then the items that its last value was waiting for.
std::optional<Value> SnapshotBuilder::salvage(std::span<const Value> unfinished) {
    if (unfinished.empty()) return std::nullopt;
    const Value root = unfinished.front();
    std::span<const Value> rest = unfinished.subspan(1);
    m_cut = Cut::InSegments;
    if (salvageList(root, root.is(Value::Kind::OpenList) ? rest : std::span<const Value>())) return root;

    while (rest.size() >= 2 && rest.front().is(Value::Kind::String)) {
        const Key key = m_store.keyOf(rest[0]);
        const std::span<const Value> entry = rest.first(2);
        rest = rest.subspan(2);
        const bool whole = !rest.empty() && rest.front().is(Value::Kind::String);
        if (whole && key == Key::Segments) m_cut = Cut::BeforeTraces;
        if (key == Key::DeviceTraces) m_cut = whole ? Cut::AfterTraces : Cut::InTraces;
        // The first annotations alone would make the last step that they name reach to the end of the trace.
        if (!whole && key == Key::ExternalAnnotations) break;
        if (!whole && key == Key::DeviceTraces) {
            const auto isList = [](Value item) { return item.is(Value::Kind::OpenList); };
            const auto traces = static_cast<std::size_t>(std::ranges::find_if_not(rest, isList) - rest.begin());
            if (traces > 0) salvageList(rest[traces - 1], rest.subspan(traces));
            append(entry[1], rest.first(traces));
        } else if (!whole) {
            salvageList(entry[1], rest);
        }
        setItems(root, entry);
        if (!whole) break;
    }
    return root;
}

Parts SnapshotBuilder::takeParts(Value root) { return m_store.takeParts(close(root), m_cut); }

void SnapshotBuilder::stored(Value open, std::size_t slot) {
    Life& life = lifeOf(open);
    if (life.memoSlot) life.shared = true;
    life.memoSlot = slot;
}

SnapshotBuilder::Life& SnapshotBuilder::lifeOf(Value open) {
    return (open.is(Value::Kind::OpenList) ? m_lists.lives : m_dicts.lives)[open.payload()];
}

Value SnapshotBuilder::close(Value value) {
    if (!value.isOpen()) return value;
    if (const std::optional<Value>& became = lifeOf(value).became) return *became;
    return retire(value, value.is(Value::Kind::OpenList) ? m_store.finish(m_lists.contents[value.payload()])
                                                         : m_store.finish(m_dicts.contents[value.payload()]));
}

Value SnapshotBuilder::retire(Value open, Value became) {
    Life& life = lifeOf(open);
    life.became = became;
    if (life.memoSlot && memo[*life.memoSlot] == open) memo.replace(*life.memoSlot, became);
    if (!life.shared) (open.is(Value::Kind::OpenList) ? m_lists.unused : m_dicts.unused).push_back(open.payload());
    return became;
}

} // namespace hw::snapshot
