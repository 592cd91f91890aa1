#pragma once

#include "core/output/json/json_values.h"
#include "core/output/wording/verdict.h"

namespace hw {

Json adviceJson(const Advice& advice, const std::string& text, const std::string& code);
/// Null where there is none.
Json riskJson(const std::optional<Risk>& risk);
Json verdictJson(const Analysis& analysis, const VerdictText& text);

} // namespace hw
