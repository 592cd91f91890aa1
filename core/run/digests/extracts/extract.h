#pragma once

#include "core/io/source.h"
#include "core/readers/format.h"

namespace hw {

/// What the analysis reads of one log, table or config. A digest carries this in place of the file.
struct Extract {
    Contents contents;
    std::int64_t fileBytes = 0; ///< tells the shorter of two copies
};

/// Reads a file, or an extract of one. Throws BadInput.
Extract extractOf(const Source& source, const LogOptions& options, Progress& progress);

/// `kind` is what the user is told that the file is: "samples". Nothing if it takes over `mostBytes`.
std::optional<std::string> encodeExtract(Extract extract, std::string_view kind, std::size_t mostBytes);

/// The format that reads the source as the file that it was made of. Null if it is no extract.
const Format* formatOfExtract(const Source& source);

} // namespace hw
