#include "widgets/state/release.h"

#include <QCoreApplication>
#include <QTimer>

#include <future>
#include <vector>

namespace hw {

void releaseLater(std::shared_ptr<const void> last) {
    constexpr std::chrono::milliseconds drawing(250);
    // A timer may copy its function, and no copy must keep it.
    const auto held = std::make_shared<std::shared_ptr<const void>>(std::move(last));
    QTimer::singleShot(drawing, QCoreApplication::instance(), [held] {
        static std::vector<std::future<void>> releases; // the program's exit waits for them
        std::erase_if(releases, [](const std::future<void>& release) {
            return release.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
        });
        releases.push_back(std::async(std::launch::async | std::launch::deferred,
                                      [own = std::move(*held)]() mutable { own.reset(); }));
    });
}

} // namespace hw
