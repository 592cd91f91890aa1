#include "core/readers/wandb/record_log.h"

#include "core/base/error.h"
#include "core/base/limits.h"

#include <zlib.h>

namespace hw::wandb {
namespace {

constexpr std::size_t blockBytes = 32768;
constexpr std::size_t headerBytes = 7; ///< a checksum, a length and a type
enum Piece : std::uint8_t { Whole = 1, First = 2, Middle = 3, Last = 4 };

std::uint32_t littleEndian(std::string_view bytes) {
    std::uint32_t number = 0;
    for (std::size_t i = bytes.size(); i-- > 0;) number = number << 8U | static_cast<unsigned char>(bytes[i]);
    return number;
}

class Scanner {
public:
    explicit Scanner(const std::function<void(std::string_view)>& take) : m_take(take) {}

    /// No piece crosses a block's end, so damage costs only the rest of its block.
    void takeBlock(std::string_view block, bool isLast) {
        while (block.size() >= headerBytes && block.find_first_not_of('\0') != std::string_view::npos) {
            const std::size_t length = littleEndian(block.substr(4, 2));
            const std::string_view checked = block.substr(headerBytes - 1, length + 1); // from the type on
            const bool fits = checked.size() == length + 1;
            if (!fits || littleEndian(block.substr(0, 4)) !=
                             crc32_z(0, reinterpret_cast<const Bytef*>(checked.data()), checked.size())) {
                m_scan.cut = !fits && isLast;
                m_scan.damaged += m_scan.cut ? 0 : 1;
                m_record.reset();
                return;
            }
            takePiece(checked.front(), checked.substr(1));
            block.remove_prefix(headerBytes + length);
        }
        if (isLast && block.find_first_not_of('\0') != std::string_view::npos) m_scan.cut = true;
    }

    [[nodiscard]] Scan finish() const { return {m_scan.records, m_scan.damaged, m_scan.cut || m_record}; }

private:
    void takePiece(char type, std::string_view bytes) {
        if (type == Whole || type == First) m_record.emplace();
        if (!m_record) return; // the rest of a damaged one
        if (m_record->append(bytes).size() > limits::jsonValueBytes) throw BadInput("a record that is too large");
        if (type != Whole && type != Last) return;
        ++m_scan.records;
        m_take(*m_record);
        m_record.reset();
    }

    const std::function<void(std::string_view)>& m_take;
    std::optional<std::string> m_record;
    Scan m_scan;
};

} // namespace

Scan scanRecords(ByteStream& stream, const std::function<void(std::string_view)>& take) {
    Scanner scanner(take);
    std::string block = readUpTo(stream, blockBytes);
    if (!block.starts_with(signature)) throw BadInput("a Weights & Biases run of an unknown version");
    for (std::size_t start = signature.size(); !block.empty(); start = 0, block = readUpTo(stream, blockBytes))
        scanner.takeBlock(std::string_view(block).substr(start), block.size() < blockBytes);
    return scanner.finish();
}

} // namespace hw::wandb
