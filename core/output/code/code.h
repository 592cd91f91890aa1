#pragma once

#include "core/analysis/diagnosis/advice/script.h"
#include "core/analysis/plan/what_if.h"

namespace hw {

/// Writes the lines to paste for a run's advice. Of all that came from a file, only numbers, a class's name and the
/// allocator's own settings can enter them.
class CodeWriter {
public:
    using Fields = std::map<std::string, std::string, std::less<>>;

    explicit CodeWriter(const Analysis& analysis);

    /// In sections, each under a comment that says where it goes. Empty unless there is code for all of its changes.
    [[nodiscard]] std::string codeOf(const Advice& advice) const;

private:
    Fields m_fields;
};

/// For all that a what-if changes in the run.
std::string codeOf(const WhatIf& asked, const Analysis& analysis);

} // namespace hw
