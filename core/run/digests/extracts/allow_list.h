#pragma once

#include "core/readers/format.h"
#include "core/run/digests/record.h"

/// Which of the text in the user's files may enter a digest. No rule looks for secrets: each names what is needed,
/// and all else stays behind.
namespace hw {

/// Stands where there was text.
constexpr const char* leftBehind = "…";

void keepWhatIsRead(Contents& contents, const LogOptions& options);
void keepWhatIsRead(DigestRecord& record);

/// A program may name a phase or a profile's scope after its data. A few plain words are kept.
std::string keptLabel(const std::string& label);

} // namespace hw
