#include "runtime/backward.h"

#include <algorithm>
#include <variant>

namespace tideflow {

Dims Backward::dims(std::string_view name) const {
  std::size_t next_size = input_count();
  for (const graph::Attrs::Entry& entry : attrs().entries()) {
    if (entry.name == name) break;
    if (const auto* values = std::get_if<Ints>(&entry.value)) {
      next_size += std::count(values->begin(), values->end(), graph::kDynamic);
    }
  }
  Dims result;
  for (const std::int64_t value : attrs().ints(name)) {
    result.push_back(value == graph::kDynamic ? Dim(input(next_size++)) : Dim(value));
  }
  return result;
}

}  // namespace tideflow
