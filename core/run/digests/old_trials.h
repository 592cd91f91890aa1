#pragma once

#include "core/analysis/changes/prediction.h"

namespace hw {

// What versions 1 and 2 store in place of predictions. Only their decoders know these.

constexpr Fits oldOutcome(bool finishes, Ending ending) {
    return !finishes ? Fits::No : ending == Ending::Unknown ? Fits::Unknown : Fits::Yes;
}

struct OldTrial {
    Change change;
    bool finishes = false;
    Bytes memoryNeeded;

    [[nodiscard]] Prediction converted(Ending ending) const {
        return {{change}, memoryNeeded, oldOutcome(finishes, ending), finishes};
    }
};

struct OldSettingTrial {
    std::string conf;
    bool finishes = false;
    Bytes peakReserved;
    int retries = 0;

    [[nodiscard]] Prediction converted(Ending ending, Bytes demand) const {
        Prediction result = OldTrial{{Change::Kind::AllocatorConf, 0, conf}, finishes, demand}.converted(ending);
        result.peakReserved = peakReserved;
        result.retries = retries;
        return result;
    }
};

} // namespace hw
