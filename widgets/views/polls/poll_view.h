#pragma once

#include "widgets/controls/plot_view.h"
#include "widgets/state/selection.h"

namespace hw {

/// The memory in use on each GPU, as `nvidia-smi` polled it.
class PollView final : public PlotView {
    Q_OBJECT
public:
    explicit PollView(Selection& selection);

    [[nodiscard]] QString describeAt(QPointF position) const override;

private:
    void reset(bool keepsZoom);
    void prepare() override;
    void draw(QPainter& painter) const override;
    [[nodiscard]] const std::map<int, PolledDevice>& devices() const {
        return selection().run()->analysis.facts.polledDevices;
    }
    /// The highest of the polls that the pixel column covers.
    [[nodiscard]] const PolledDevice::Poll* pollAt(const PolledDevice& device, double x) const;

    int m_fullest = 0;
    double m_top = 1;
};

} // namespace hw
