#pragma once

#include <string>

namespace hw {

struct Frame;

/// Without the folders that say whose machine it was. Those by which a library's code is known stay.
std::string shortPathOf(const Frame& frame);

/// While one lives, the frames that this thread writes into digests have short paths.
class ShortPaths {
public:
    explicit ShortPaths(bool wanted);
    ShortPaths(const ShortPaths&) = delete;
    ShortPaths& operator=(const ShortPaths&) = delete;
    ~ShortPaths();

    static bool areWanted();
};

} // namespace hw
