#pragma once

#include "core/io/sink.h"
#include "core/readers/pickle/opcodes.h"

#include <map>
#include <optional>
#include <string>

namespace hw::exports {

/// Writes plain data in protocol 4, with only the opcodes that PyTorch's viewer, in JavaScript, knows too.
class PickleWriter {
public:
    /// Where a value that was written can be fetched again.
    enum class Slot : std::uint32_t {};

    explicit PickleWriter(const Sink& out);
    void finish();

    void integer(std::int64_t value);
    void real(double value);
    void boolean(bool value) { put(value ? pickle::Opcode::NewTrue : pickle::Opcode::NewFalse); }
    /// Valid UTF-8. Each distinct text is written once.
    void text(std::string_view value);
    void pair(std::int64_t first, std::int64_t second);

    void field(std::string_view key, std::int64_t value);
    void field(std::string_view key, std::string_view value);

    /// `fill` writes each key and then its value. With a slot, it does so only the first time.
    template <class Fill> void dict(Fill fill, std::optional<Slot>* slot = nullptr) {
        if (!open(pickle::Opcode::EmptyDict, slot)) return;
        put(pickle::Opcode::Mark);
        fill();
        put(pickle::Opcode::SetItems);
    }

    /// In batches, as Python writes lists, so that a reader's stack stays small.
    template <class Range, class Write>
    void list(const Range& items, Write write, std::optional<Slot>* slot = nullptr) {
        constexpr std::size_t batch = 1000;
        if (!open(pickle::Opcode::EmptyList, slot)) return;
        std::size_t count = 0;
        for (const auto& item : items) {
            if (count++ % batch == 0) put(pickle::Opcode::Mark);
            write(item);
            if (count % batch == 0) endBatch();
        }
        if (count % batch != 0) endBatch();
    }

private:
    /// Returns false if the value was there to be fetched.
    bool open(pickle::Opcode empty, std::optional<Slot>* slot);
    void endBatch();
    Slot remember();
    void fetch(Slot slot);
    void put(pickle::Opcode opcode) { m_bytes += static_cast<char>(opcode); }
    void put(pickle::Opcode opcode, std::uint64_t operand, int width);

    const Sink& m_out;
    std::string m_bytes;
    std::map<std::string, Slot, std::less<>> m_texts;
    std::uint32_t m_slots = 0;
};

} // namespace hw::exports
