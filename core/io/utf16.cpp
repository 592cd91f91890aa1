#include "core/io/utf16.h"

#include <algorithm>

namespace hw {
namespace {

void appendUtf8(std::string& text, char32_t code) {
    const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    const unsigned lead = following == 0 ? 0 : 0xFF80U >> following;
    text += static_cast<char>(lead | code >> (6 * following));
    for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80U | (code >> (6 * i) & 0x3FU));
}

class Utf16Stream final : public ByteStream {
public:
    Utf16Stream(StreamPtr stream, bool bigEndian) : m_stream(std::move(stream)), m_bigEndian(bigEndian) {}

    std::size_t read(std::span<char> buffer) override {
        while (m_position == m_text.size())
            if (!convertChunk()) return 0;
        const std::size_t count = m_text.copy(buffer.data(), buffer.size(), m_position);
        m_position += count;
        return count;
    }

private:
    bool convertChunk() {
        const std::string bytes = readUpTo(*m_stream, std::size_t{1} << 16);
        m_text.clear();
        m_position = 0;
        for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
            const auto byte = [&](bool high) {
                return static_cast<unsigned char>(bytes[i + (high == m_bigEndian ? 0 : 1)]);
            };
            const auto unit = static_cast<char32_t>(byte(true) << 8U | byte(false));
            const char32_t kind = unit & 0xFC00U;
            if (kind == 0xDC00 && m_high != 0)
                appendUtf8(m_text, 0x10000 + ((m_high & 0x3FFU) << 10U | (unit & 0x3FFU)));
            else if (kind != 0xD800 && unit != 0xFEFF)
                appendUtf8(m_text, unit);
            m_high = kind == 0xD800 ? unit : 0;
        }
        return !bytes.empty();
    }

    StreamPtr m_stream;
    bool m_bigEndian;
    char32_t m_high = 0; ///< the first half of a surrogate pair
    std::string m_text;
    std::size_t m_position = 0;
};

/// Without a byte order mark: plain characters, each beside a zero.
bool alternatesWithZeros(std::string_view head, std::size_t firstZero) {
    for (std::size_t i = 0; i < head.size(); ++i)
        if (i % 2 == firstZero ? head[i] != 0 : head[i] < '\t') return false;
    return true;
}

} // namespace

StreamPtr asUtf8(StreamPtr stream) {
    constexpr std::size_t examined = 16;
    const std::string head = peek(stream, examined);
    for (const bool bigEndian : {false, true})
        if (head.starts_with(bigEndian ? "\xFE\xFF" : "\xFF\xFE") ||
            (head.size() == examined && alternatesWithZeros(head, bigEndian ? 0 : 1)))
            return std::make_unique<Utf16Stream>(std::move(stream), bigEndian);
    constexpr std::string_view utf8Mark = "\xEF\xBB\xBF";
    if (head.starts_with(utf8Mark)) readUpTo(*stream, utf8Mark.size());
    return stream;
}

} // namespace hw
