#pragma once

#include "widgets/selection.h"

#include <QWidget>

namespace hw {

/// All the views of one run, arranged. The window and the report each show one.
class Dashboard final : public QWidget {
public:
    explicit Dashboard(Selection& selection);
};

/// "sft · snapshot + log"
QString describeRun(const Run& run);
/// "Rank 2, GPU 2"
QString describeDevice(const DeviceDigest& device);

} // namespace hw
