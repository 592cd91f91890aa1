#include "core/readers/snapshot/event_opcodes.h"

#include "core/readers/pickle/opcodes.h"

namespace hw::snapshot {

using pickle::Opcode;

constexpr std::size_t guessCount = std::size_t{1} << 14;

bool EventOpcodes::decodeStack(std::string_view& bytes, Value& stack) {
    m_frames.clear();
    while (bytes.size() > sizeof(std::uint64_t)) {
        const auto opcode = static_cast<Opcode>(bytes.front());
        bytes.remove_prefix(1);
        if (opcode == Opcode::Appends) return stack = m_store.finish(m_frames), true;
        const bool wide = opcode == Opcode::LongBinGet;
        const std::size_t slot = OpcodeTemplate::wordAt(bytes.begin()) & (wide ? UINT32_MAX : UINT8_MAX);
        if ((!wide && opcode != Opcode::BinGet) || slot >= m_builder.memo.size() ||
            !Store::isFrame(m_builder.memo[slot]))
            break;
        m_store.add(m_frames, m_builder.memo[slot]);
        bytes.remove_prefix(wide ? 4 : 1);
    }
    return false;
}

EventOpcodes::KnownStack EventOpcodes::findStack(std::string_view bytes) {
    // A stack is its event's last value. The two opcodes that end both may also turn up within a slot's number: then
    // these bytes are no known stack's, as only whole ones are remembered.
    const std::array ending{static_cast<char>(Opcode::Appends), static_cast<char>(Opcode::SetItems)};
    constexpr std::size_t longest = 4096;
    const std::size_t length = bytes.substr(0, longest).find(ending.data(), 0, ending.size()) + 1;
    auto known = m_stacksByBytes.find(bytes.substr(0, length));
    if (known != m_stacksByBytes.end()) return {known->first, known->second};

    constexpr std::size_t mostRemembered = std::size_t{32} << 20;
    std::string_view rest = bytes;
    Value stack;
    if (m_rememberedBytes > mostRemembered || !decodeStack(rest, stack)) return {};
    const std::string_view whole(bytes.begin(), rest.begin());
    known = m_stacksByBytes.find(whole);
    if (known == m_stacksByBytes.end()) {
        known = m_stacksByBytes.emplace(m_stackBytes.emplace_back(whole), stack).first;
        m_rememberedBytes += whole.size();
    }
    return {known->first, stack};
}

[[gnu::always_inline]] inline bool EventOpcodes::readStack(std::string_view& bytes, Value& stack) {
    KnownStack& known = m_guesses[m_lastEvents].stack;
    if (known.bytes.empty() || bytes.size() < known.bytes.size() ||
        std::memcmp(bytes.data(), known.bytes.data(), known.bytes.size()) != 0)
        known = findStack(bytes);
    if (known.bytes.empty()) return decodeStack(bytes, stack);
    stack = known.value;
    bytes.remove_prefix(known.bytes.size());
    return true;
}

const OpcodeTemplate* EventOpcodes::learn(std::string_view bytes, bool startsEvent) {
    std::optional<OpcodeTemplate> learnt = learnTemplate(bytes, startsEvent, m_builder, m_store);
    if (!learnt) return nullptr;
    std::vector<OpcodeTemplate>& known = m_templates[startsEvent ? 1 : 0];
    std::ranges::sort(known, std::greater(), &OpcodeTemplate::uses);
    constexpr std::size_t mostKnown = 64;
    if (known.size() == mostKnown) known.resize(mostKnown / 2);
    return &known.emplace_back(std::move(*learnt));
}

const OpcodeTemplate* EventOpcodes::findTemplate(std::string_view bytes, bool startsEvent) {
    std::vector<OpcodeTemplate>& known = m_templates[startsEvent ? 1 : 0];
    for (auto opcodes = known.begin(); opcodes != known.end(); ++opcodes) {
        if (!opcodes->matches(bytes.begin())) continue;
        // The usual ones work their way to the front.
        if (opcodes != known.begin() && opcodes->uses > 2 * (opcodes - 1)->uses) {
            std::iter_swap(opcodes, opcodes - 1);
            --opcodes;
        }
        ++opcodes->uses;
        m_guesses[m_lastEvents].templates[startsEvent ? 1 : 0] = static_cast<std::uint8_t>(opcodes - known.begin());
        return &*opcodes;
    }
    return learn(bytes, startsEvent);
}

[[gnu::always_inline]] inline const OpcodeTemplate* EventOpcodes::templateOf(std::string_view bytes, bool startsEvent) {
    if (bytes.size() < OpcodeTemplate::space) return nullptr;
    std::vector<OpcodeTemplate>& known = m_templates[startsEvent ? 1 : 0];
    const std::size_t guess = m_guesses[m_lastEvents].templates[startsEvent ? 1 : 0];
    if (guess >= known.size() || !known[guess].matches(bytes.begin())) return findTemplate(bytes, startsEvent);
    ++known[guess].uses;
    return &known[guess];
}

[[gnu::always_inline]] inline bool EventOpcodes::readStretch(const OpcodeTemplate& opcodes, std::size_t firstSlot,
                                                             std::string_view& bytes, Draft& draft) {
    const char* const start = bytes.begin();
    for (const OpcodeTemplate::Gap gap : opcodes.slots)
        if (static_cast<std::size_t>(gap.numberIn(start)) != firstSlot++) return false;
    draft.address |= opcodes.address.numberIn(start);
    draft.size |= opcodes.size.numberIn(start);
    draft.stream |= opcodes.stream.numberIn(start);
    draft.time |= opcodes.time.numberIn(start);
    bytes.remove_prefix(opcodes.length);
    if (opcodes.frames == OpcodeTemplate::Frames::Follow) return readStack(bytes, draft.stack);
    if (opcodes.frames == OpcodeTemplate::Frames::None) return true;
    const auto slot = static_cast<std::size_t>(opcodes.framesSlot.numberIn(start));
    if (slot >= m_builder.memo.size()) return false;
    draft.stack = m_builder.memo[slot];
    return !draft.stack.isOpen();
}

[[gnu::always_inline]] inline bool EventOpcodes::readEvent(std::string_view& bytes, Value id, Event& event) {
    pickle::Memo& memo = m_builder.memo;
    Draft draft;
    const OpcodeTemplate* head = templateOf(bytes, true);
    if (head == nullptr || !readStretch(*head, memo.size(), bytes, draft)) return false;
    const bool spellsStack = head->frames == OpcodeTemplate::Frames::Follow;
    const OpcodeTemplate* tail = nullptr;
    if (spellsStack && bytes.size() >= 2 && static_cast<Opcode>(bytes[0]) == Opcode::SetItems &&
        static_cast<Opcode>(bytes[1]) == Opcode::EmptyDict) {
        bytes.remove_prefix(2);
    } else if (spellsStack) {
        tail = templateOf(bytes, false);
        if (tail == nullptr || (tail->keys & head->keys) != 0 ||
            !readStretch(*tail, memo.size() + head->stored.size() + 1, bytes, draft))
            return false;
    }
    if (draft.size < 0 || draft.time < 0 || draft.time >= Value::intLimit) return false;

    event = {.action = head->action,
             .address = static_cast<Address>(draft.address),
             .size = Bytes(draft.size),
             .time = Time(draft.time),
             .stack = Store::stackOf(draft.stack),
             .stream = m_store.streamOf(draft.stream)};
    m_lastEvents = (m_lastEvents << 2U ^ indexOf(event.stack) * 5 ^ indexOf(event.action)) % guessCount;
    memo.add(id);
    for (const Value value : std::span(head->stored).subspan(1)) memo.add(value);
    if (spellsStack) memo.add(draft.stack);
    if (tail != nullptr)
        for (const Value value : tail->stored) memo.add(value);
    return true;
}

void EventOpcodes::read(Store::List& trace, std::string_view& bytes) {
    m_guesses.resize(guessCount);
    for (std::size_t count = m_batch.size(); count == m_batch.size();) {
        const Value first = m_store.nextEventOf(trace);
        count = 0;
        for (std::string_view rest = bytes;
             count < m_batch.size() && readEvent(rest, {first.kind(), first.payload() + count}, m_batch[count]);
             bytes = rest, ++count) {
            // Another core wrote these bytes.
            constexpr std::size_t cacheLine = 64;
            if (rest.size() > 20 * cacheLine)
                for (std::size_t line = 16; line < 20; ++line) __builtin_prefetch(&rest[line * cacheLine]);
        }
        m_store.addEvents(trace, std::span(m_batch).first(count));
    }
}

} // namespace hw::snapshot
