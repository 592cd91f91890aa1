#include "core/io/read_ahead.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace hw {
namespace {

class ReadAheadStream final : public ByteStream {
public:
    explicit ReadAheadStream(StreamPtr stream) : m_stream(std::move(stream)), m_thread([this] { produce(); }) {}
    ~ReadAheadStream() override {
        update([this] { m_stopping = true; });
        m_thread.join();
    }

    std::size_t read(std::span<char> buffer) override {
        {
            std::unique_lock lock(m_mutex);
            m_changed.wait(lock, [this] { return m_consumed < m_produced || m_ended; });
            if (m_consumed == m_produced && m_error) std::rethrow_exception(m_error);
            if (m_consumed == m_produced) return 0;
        }
        const Chunk& chunk = m_ring[m_consumed % m_ring.size()];
        const std::size_t count = std::min(buffer.size(), chunk.filled - m_offset);
        std::copy_n(chunk.bytes.data() + m_offset, count, buffer.data());
        m_offset += count;
        if (m_offset == chunk.filled) {
            m_offset = 0;
            update([this] { ++m_consumed; });
        }
        return count;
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
    std::size_t m_offset = 0;
    bool m_ended = false;
    bool m_stopping = false;
    std::exception_ptr m_error;
    std::mutex m_mutex;
    std::condition_variable m_changed;
    std::thread m_thread; // last, so that it starts when all else is ready
};

} // namespace

StreamPtr readAhead(StreamPtr stream) { return std::make_unique<ReadAheadStream>(std::move(stream)); }

} // namespace hw
