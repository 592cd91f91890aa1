#pragma once

#include "core/model/failure.h"
#include "core/text/pattern.h"

#include <span>

namespace hw {

struct FailureSignature {
    FailureKind kind;
    Symptom symptom;
    Pattern pattern;
    Certainty certainty = Certainty::Certain;
};

/// The first that matches a line decides.
std::span<const FailureSignature> failureSignatures();

/// What a line that matches the signature reports: that signature, a more exact one, or null if it is no failure.
const FailureSignature* confirmed(const FailureSignature& signature, std::string_view line);

/// The first that the text has, or null.
const FailureSignature* signatureIn(std::string_view text);
bool reportsLackOfMemory(std::string_view text);

} // namespace hw
