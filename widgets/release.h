#pragma once

#include <QThreadPool>

#include <memory>
#include <utility>

namespace hw {

/// Lets go of something on another thread. Freeing a large history would hold the window up.
template <class T> void releaseElsewhere(std::shared_ptr<T>& held) {
    if (!held) return;
    const auto box = std::make_shared<std::shared_ptr<T>>(std::exchange(held, nullptr));
    QThreadPool::globalInstance()->start([box] { box->reset(); });
}

} // namespace hw
