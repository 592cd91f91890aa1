#include "core/io/read_ahead.h"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace hw {
namespace {

class ReadAheadStream final : public LendingStream {
public:
    explicit ReadAheadStream(StreamPtr stream) : m_stream(std::move(stream)), m_thread([this] { produce(); }) {}
    ~ReadAheadStream() override {
        update([this] { m_stopping = true; });
        m_thread.join();
    }

    std::size_t read(std::span<char> buffer) override {
        if (m_unread.empty()) m_unread = lend();
        const std::size_t count = m_unread.copy(buffer.data(), buffer.size());
        m_unread.remove_prefix(count);
        return count;
    }

    std::string_view lend() override {
        if (!m_unread.empty()) return std::exchange(m_unread, {});
        if (std::exchange(m_holdsChunk, false)) update([this] { ++m_consumed; });
        std::unique_lock lock(m_mutex);
        m_changed.wait(lock, [this] { return m_consumed < m_produced || m_ended; });
        if (m_consumed == m_produced && m_error) std::rethrow_exception(m_error);
        if (m_consumed == m_produced) return {};
        m_holdsChunk = true;
        const Chunk& chunk = m_ring[m_consumed % m_ring.size()];
        return {chunk.bytes.data(), chunk.filled};
    }

private:
    struct Chunk {
        std::vector<char> bytes = std::vector<char>(std::size_t{1} << 19);
        std::size_t filled = 0;
    };

    template <class Change> void update(Change change) {
        const std::lock_guard lock(m_mutex);
        change();
        m_changed.notify_all();
    }

    bool waitForRoom() {
        std::unique_lock lock(m_mutex);
        m_changed.wait(lock, [this] { return m_produced - m_consumed < m_ring.size() || m_stopping; });
        return !m_stopping;
    }

    void produce() {
        try {
            while (waitForRoom()) {
                Chunk& chunk = m_ring[m_produced % m_ring.size()];
                chunk.filled = m_stream->read(chunk.bytes);
                if (chunk.filled == 0) break;
                update([this] { ++m_produced; });
            }
        } catch (...) {
            update([this] { m_error = std::current_exception(); });
        }
        update([this] { m_ended = true; });
    }

    StreamPtr m_stream;
    std::array<Chunk, 4> m_ring;
    std::size_t m_produced = 0;
    std::size_t m_consumed = 0;
    bool m_holdsChunk = false;
    std::string_view m_unread; ///< of the chunk that it holds
    bool m_ended = false;
    bool m_stopping = false;
    std::exception_ptr m_error;
    std::mutex m_mutex;
    std::condition_variable m_changed;
    std::thread m_thread; // last, so that it starts when all else is ready
};

} // namespace

std::unique_ptr<LendingStream> readAhead(StreamPtr stream) {
    return std::make_unique<ReadAheadStream>(std::move(stream));
}

} // namespace hw
