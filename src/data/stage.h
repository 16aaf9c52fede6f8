// What the library's own sources and transformations are made with.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string_view>
#include <vector>

#include "runtime/option_checks.h"
#include "tideflow/data/dataset.h"

namespace tideflow::data {

using CursorPointer = std::unique_ptr<Cursor>;

inline constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();

/// What `open` captures outlives the cursors that it returns.
Dataset make_stage(Nest element_spec, std::int64_t cardinality, Randomness randomness,
                   std::function<CursorPointer(const Pass&)> open);

/// A cursor over `elements`.
CursorPointer open_list(std::shared_ptr<const std::vector<Nest>> elements);
Dataset list_dataset(Nest element_spec, std::vector<Nest> elements);

/// Of numbers that are not negative: `kNoLimit` where it would overflow.
constexpr std::int64_t capped_product(std::int64_t a, std::int64_t b) {
  return b != 0 && a > kNoLimit / b ? kNoLimit : a * b;
}
constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

}  // namespace tideflow::data
