#pragma once

#include "core/readers/snapshot/event_opcodes.h"

namespace hw::snapshot {

/// Holds a container only while it is being filled. When it becomes part of another, the store turns it into
/// rows and its place is used again, so no tree of objects is ever built.
class SnapshotBuilder final : public pickle::Builder {
public:
    /// The plain way is there for the tests to check the fast one against.
    enum class Way : std::uint8_t { Fast, Plain };
    explicit SnapshotBuilder(Way way = Way::Fast) : m_way(way) {}

    Value string(std::string_view text) override { return m_store.intern(text); }
    Value list() override;
    Value dict() override;
    Value tuple(std::span<const Value> items) override;
    void append(Value list, std::span<const Value> items) override;
    void setItems(Value dict, std::span<const Value> items) override;
    Value call(Value callable, Value arguments) override;
    void setState(Value object, Value state) override;
    bool readsOpcodesOf(Value list) override;
    void appendFromOpcodes(Value list, std::string_view& bytes) override;
    std::optional<Value> salvage(std::span<const Value> unfinished) override;
    void stored(Value open, std::size_t slot) override;
    void shared(Value open) override { lifeOf(open).shared = true; }

    /// Throws BadInput if the root is no snapshot. The parts are valid while the builder lives.
    Parts takeParts(Value root);

private:
    struct Life {
        std::optional<std::size_t> memoSlot;
        /// Referred to from several places while open: its place is then kept, to tell them what it became.
        bool shared = false;
        std::optional<Value> became;
    };

    template <class Content> struct Pool {
        std::deque<Content> contents;
        std::vector<Life> lives;
        std::vector<std::size_t> unused;

        std::size_t acquire(std::size_t limit);
    };

    bool salvageList(Value list, std::span<const Value> items);
    Life& lifeOf(Value open);
    Value close(Value value);
    Value retire(Value open, Value became);

    Way m_way;
    Cut m_cut = Cut::None;
    Store m_store{*this};
    EventOpcodes m_eventOpcodes{*this, m_store};
    Pool<Store::List> m_lists;
    Pool<Record> m_dicts;
};

} // namespace hw::snapshot
