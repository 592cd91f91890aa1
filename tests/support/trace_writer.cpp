#include "tests/support/trace_writer.h"

#include <algorithm>
#include <sstream>

namespace hw::test {

StackId TraceWriter::stackOf(std::string_view calls) {
    std::vector<FrameId> frames;
    std::istringstream words{std::string(calls)};
    for (std::string word; words >> word;) {
        const std::size_t bar = word.find('|');
        const std::size_t colon = word.rfind(':');
        frames.insert(frames.begin(),
                      m_stacks->intern(Frame{word.substr(bar + 1, colon - bar - 1),
                                             bar == std::string::npos ? "/workspace/train.py" : word.substr(0, bar),
                                             std::stoi(word.substr(colon + 1))}));
    }
    return m_stacks->intern(frames);
}

void TraceWriter::record(Action action, Address address, Bytes size, StackId stack, int stream) {
    m_now += Time(10);
    m_events.push_back({action, address, size, m_now, stack, static_cast<StreamId>(stream)});
    m_counters.push_back(m_current);
}

std::list<TraceWriter::Block>::iterator TraceWriter::find(Address address) {
    return std::ranges::find(m_blocks, address, &Block::address);
}

Address TraceWriter::allocate(Bytes size, std::string_view calls, int stream) {
    const StackId stack = stackOf(calls);
    const Bytes rounded((size.count + 511) / 512 * 512);
    const bool small = rounded <= mebibyte;
    auto best = m_blocks.end();
    for (auto block = m_blocks.begin(); block != m_blocks.end(); ++block)
        if (!block->active && block->small == small && block->stream == stream && block->size >= rounded &&
            (best == m_blocks.end() || block->size < best->size))
            best = block;
    if (best == m_blocks.end()) {
        const Bytes segment = mebibyte * (small ? 2
                                          : rounded < mebibyte * 10
                                              ? 20
                                              : (rounded.count + 2 * mebibyte.count - 1) / (2 * mebibyte.count) * 2);
        best = m_blocks.insert(m_blocks.end(), {m_nextSegment, m_nextSegment, segment, {}, stream, small});
        m_nextSegment = m_nextSegment + segment; // adjacent, as the driver often places them
        m_current.reserved += segment;
        record(Action::SegmentAlloc, best->address, segment, stack, stream);
    }
    if (const Bytes rest = best->size - rounded; small ? rest >= Bytes(512) : rest > mebibyte) {
        m_blocks.insert(std::next(best), {best->segment, best->address + rounded, rest, {}, stream, small});
        best->size = rounded;
    }
    best->active = true;
    best->requested = size;
    best->stack = stack;
    m_current.requested += size;
    m_current.allocated += best->size;
    record(Action::Alloc, best->address, size, stack, stream);
    return best->address;
}

void TraceWriter::requestFree(Address address) {
    Block& block = *find(address);
    block.pending = true;
    m_current.allocated -= block.size;
    record(Action::FreeRequested, address, block.requested, emptyStack, block.stream);
}

void TraceWriter::completeFree(Address address) {
    auto block = find(address);
    block->active = block->pending = false;
    m_current.requested -= block->requested;
    record(Action::FreeCompleted, address, block->requested, emptyStack, block->stream);
    const auto mergeWithNext = [this](std::list<Block>::iterator low) {
        const auto high = std::next(low);
        if (high == m_blocks.end() || low->active || high->active || low->segment != high->segment) return;
        low->size += high->size;
        m_blocks.erase(high);
    };
    mergeWithNext(block);
    if (block != m_blocks.begin()) mergeWithNext(std::prev(block));
}

void TraceWriter::free(Address address) {
    requestFree(address);
    completeFree(address);
}

void TraceWriter::emptyCache() {
    for (auto block = m_blocks.begin(); block != m_blocks.end();) {
        if (block->active || std::ranges::count(m_blocks, block->segment, &Block::segment) > 1) {
            ++block;
            continue;
        }
        m_current.reserved -= block->size;
        record(Action::SegmentFree, block->address, block->size, emptyStack, block->stream);
        block = m_blocks.erase(block);
    }
}

void TraceWriter::fail(Bytes size, std::string_view calls, Bytes deviceFree) {
    record(Action::OutOfMemory, Address{} + deviceFree, size.roundedUpTo(Bytes(512)), stackOf(calls), 0);
}

void TraceWriter::open(std::string annotation) {
    m_open.push_back(m_annotations.size());
    m_annotations.push_back({std::move(annotation), m_now += Time(1), std::nullopt});
}

void TraceWriter::close() {
    m_annotations[m_open.back()].end = m_now += Time(1);
    m_open.pop_back();
}

Recording TraceWriter::recording(std::size_t dropped) const {
    Recording result;
    result.stacks = m_stacks;
    result.annotations = std::make_shared<const std::vector<Annotation>>(m_annotations);
    result.has = {.times = true, .stacks = m_stacks->stackIds().size() > 1};
    result.events.add(std::span(m_events).subspan(dropped));
    for (const Block& block : m_blocks) {
        if (block.address == block.segment)
            result.finalSegments.push_back({block.segment, {}, static_cast<StreamId>(block.stream), block.small});
        result.finalSegments.back().size += block.size;
        if (block.active)
            result.finalBlocks.push_back({block.address, block.size, block.requested, block.pending, block.stack});
    }
    return result;
}

HistoryPtr TraceWriter::history(std::size_t dropped) const {
    return std::make_shared<const History>(recording(dropped), Progress());
}

} // namespace hw::test
