#include "core/readers/snapshot/snapshot_builder.h"

#include "core/io/error.h"
#include "core/io/limits.h"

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
    if (life.memoSlot && memo[*life.memoSlot] == open) memo[*life.memoSlot] = became;
    if (!life.shared) (open.is(Value::Kind::OpenList) ? m_lists.unused : m_dicts.unused).push_back(open.payload());
    return became;
}

} // namespace hw::snapshot
