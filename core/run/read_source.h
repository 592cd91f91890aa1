#pragma once

#include "core/io/source.h"
#include "core/readers/format.h"

namespace hw {

/// Calls `work`, and turns what is wrong with the input into a FileError that names it.
template <class Work> auto namingErrors(const Source& source, Work work) {
    try {
        return work();
    } catch (const BadInput& error) {
        throw FileError(source.name, error.what());
    } catch (const std::bad_alloc&) {
        throw FileError(source.name, "too large for this machine's memory");
    }
}

/// These throw BadInput.
const Format& sniffSource(const Source& source);
Contents readSource(const Source& source, const Format& format, Progress& progress);

/// The rank that a file's name, or a folder's above it, states.
std::optional<int> rankInPath(std::string_view path);

} // namespace hw
