#include "core/io/compress.h"

#include <zstd.h>

namespace hw {

std::optional<std::string> compressed(ByteStream& stream, std::size_t mostBytes) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), &ZSTD_freeCCtx);
    if (!context) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string packed;
    std::string buffer(ZSTD_CStreamOutSize(), '\0');
    for (bool last = false; !last;) {
        const std::string piece = readUpTo(stream, std::size_t{1} << 20);
        last = piece.size() < std::size_t{1} << 20;
        ZSTD_inBuffer in{piece.data(), piece.size(), 0};
        for (std::size_t pending = 1; last ? pending > 0 : in.pos < in.size;) {
            ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};
            pending = ZSTD_compressStream2(context.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
            if (ZSTD_isError(pending)) throw std::bad_alloc(); // nothing else can go wrong with these parameters
            packed.append(buffer, 0, out.pos);
        }
        if (packed.size() > mostBytes) return std::nullopt;
    }
    return packed;
}

} // namespace hw
