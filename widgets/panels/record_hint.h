#pragma once

#include "widgets/card.h"

namespace hw {

/// Stands in for the views that need a snapshot, and says how to record one.
class RecordHint final : public Card {
public:
    RecordHint(const QString& title, const QString& introduction);
};

QWidget* copyRecordingLinesButton();

} // namespace hw
