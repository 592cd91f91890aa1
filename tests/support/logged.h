#pragma once

#include "core/analysis/steps/logged_steps.h"

#include <stdexcept>

namespace hw::test {

inline LoggedStep stepOf(const LoggedSteps& logged, StepNumber number) {
    const LoggedStep* step = logged.find(number);
    if (step == nullptr) throw std::out_of_range("the log has no such step");
    return *step;
}

} // namespace hw::test
