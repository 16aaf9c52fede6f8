// What hooks and the estimator share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tideflow/compat/hooks.h"

namespace tideflow::v1::train {

/// Throws StateError, led by `hook`, if the default graph has none.
Variable required_global_step(std::string_view hook);
std::int64_t value_of_step(const Session& session, const Variable& step);
void write_line(const Log& log, const std::string& line);

}  // namespace tideflow::v1::train
