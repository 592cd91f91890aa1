#include "core/run/digests/short_paths.h"

#include "core/frameworks/frame_roles.h"
#include "core/frameworks/framework.h"

#include <bit>

namespace hw {
namespace {

bool& shortPathsWanted() {
    thread_local bool wanted = false;
    return wanted;
}

auto meaningOfFrame(const Frame& frame) {
    return std::tuple(std::bit_cast<std::uint64_t>(rolesOf(frame)), frameworkOfFrames({&frame, 1}),
                      frameworkOfFrames({&frame, 1}, true));
}

} // namespace

std::string shortPathOf(const Frame& frame) {
    if (const std::size_t packages = frame.file.rfind("-packages/"); packages != std::string::npos)
        return "/site" + frame.file.substr(packages);
    const auto meaning = meaningOfFrame(frame);
    Frame shorter = frame;
    for (std::size_t cut = frame.file.find_last_of("/\\"); cut != std::string::npos && cut > 0;
         cut = frame.file.find_last_of("/\\", cut - 1)) {
        shorter.file = frame.file.substr(cut);
        if (meaningOfFrame(shorter) == meaning) return shorter.file;
    }
    return frame.file;
}

ShortPaths::ShortPaths(bool wanted) { shortPathsWanted() = wanted; }
ShortPaths::~ShortPaths() { shortPathsWanted() = false; }
bool ShortPaths::areWanted() { return shortPathsWanted(); }

} // namespace hw
