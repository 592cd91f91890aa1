#include "core/io/byte_stream.h"

#include "core/base/error.h"

#include <algorithm>

namespace hw {
namespace {

class MemoryStream final : public ByteStream {
public:
    explicit MemoryStream(std::string_view bytes) : m_bytes(bytes) {}

    std::size_t read(std::span<char> buffer) override {
        const std::size_t count = m_bytes.copy(buffer.data(), buffer.size(), m_position);
        m_position += count;
        return count;
    }
    [[nodiscard]] std::optional<std::int64_t> size() const override { return std::ssize(m_bytes); }
    void seek(std::int64_t position) override {
        m_position = std::min(static_cast<std::size_t>(position), m_bytes.size());
    }

private:
    std::string_view m_bytes;
    std::size_t m_position = 0;
};

class RewoundStream final : public ByteStream {
public:
    RewoundStream(std::string head, StreamPtr rest) : m_head(std::move(head)), m_rest(std::move(rest)) {}

    std::size_t read(std::span<char> buffer) override {
        const std::size_t count = m_head.copy(buffer.data(), buffer.size(), m_position);
        m_position += count;
        return count > 0 ? count : m_rest->read(buffer);
    }

private:
    std::string m_head;
    std::size_t m_position = 0;
    StreamPtr m_rest;
};

class PartOfStream final : public ByteStream {
public:
    PartOfStream(ByteStream& stream, StreamPtr owner, std::optional<std::int64_t> bytes)
        : m_stream(stream), m_owner(std::move(owner)), m_size(bytes) {}

    std::size_t read(std::span<char> buffer) override {
        const std::int64_t most = std::min(std::ssize(buffer), m_size.value_or(INT64_MAX) - m_position);
        const std::size_t count = most > 0 ? m_stream.read(buffer.first(static_cast<std::size_t>(most))) : 0;
        m_position += static_cast<std::int64_t>(count);
        return count;
    }
    [[nodiscard]] std::optional<std::int64_t> size() const override { return m_size; }
    void seek(std::int64_t position) override { m_stream.seek(m_position = position); }

private:
    ByteStream& m_stream;
    StreamPtr m_owner;
    std::optional<std::int64_t> m_size;
    std::int64_t m_position = 0;
};

} // namespace

StreamPtr borrowed(ByteStream& stream) { return std::make_unique<PartOfStream>(stream, nullptr, std::nullopt); }

StreamPtr startOf(StreamPtr stream, std::int64_t bytes) {
    ByteStream& whole = *stream;
    return std::make_unique<PartOfStream>(whole, std::move(stream), bytes);
}

void ByteStream::seek(std::int64_t /*position*/) { throw BadInput("cannot seek in a compressed stream"); }

StreamPtr openMemory(std::string_view bytes) { return std::make_unique<MemoryStream>(bytes); }

std::string readUpTo(ByteStream& stream, std::size_t count) {
    constexpr std::size_t chunk = std::size_t{1} << 16;
    std::string bytes;
    while (bytes.size() < count) {
        const std::size_t before = bytes.size();
        bytes.resize(before + std::min(chunk, count - before));
        bytes.resize(before + stream.read(std::span(bytes).subspan(before)));
        if (bytes.size() == before) break;
    }
    return bytes;
}

std::string peek(StreamPtr& stream, std::size_t count) {
    std::string head = readUpTo(*stream, count);
    if (stream->size())
        stream->seek(0);
    else
        stream = std::make_unique<RewoundStream>(head, std::move(stream));
    return head;
}

} // namespace hw
