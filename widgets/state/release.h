#pragma once

#include <memory>
#include <utility>

namespace hw {

/// Lets go of something on another thread, once the window has been drawn anew. Freeing a large history would hold it
/// up, even from there. For the GUI thread only.
void releaseLater(std::shared_ptr<const void> last);

template <class T> void releaseElsewhere(std::shared_ptr<T>& held) {
    if (held) releaseLater(std::exchange(held, nullptr));
}

} // namespace hw
