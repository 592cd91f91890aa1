#pragma once

#include "widgets/card.h"
#include "widgets/selection.h"

namespace hw {

/// The selected step's samples, longest first.
class SamplesPanel final : public Card {
    Q_OBJECT
public:
    explicit SamplesPanel(Selection& selection);
};

} // namespace hw
