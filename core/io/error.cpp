#include "core/io/error.h"

#include "core/io/text.h"

namespace hw {

FileError::FileError(const std::string& file, const std::string& cause)
    : std::runtime_error(printable(file + ": " + cause)) {}

} // namespace hw
