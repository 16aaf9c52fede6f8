// Walking the leaves of any nest, static ones included, which `Nest::map` passes over.
#pragma once

#include <functional>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/nest_items.h"
#include "tideflow/runtime/nest.h"

namespace tideflow::data {

/// Null unless `leaf` holds a `HostValue` of that class.
template <class Value>
const Value* host_value_as(const Nest& leaf) {
  const auto* host = std::get_if<Nest::Host>(&leaf.static_value());
  return host != nullptr ? dynamic_cast<const Value*>(host->get()) : nullptr;
}

/// The leaves that are not None.
std::vector<Nest> leaves_of(const Nest& nest);
Nest map_leaves(const Nest& nest, const std::function<Nest(const Nest&)>& replace);
/// `first`, with each tensor combined with its counterpart. Dicts may differ in order. Throws
/// ValueError if the structures differ.
Nest combine_tensors(std::string_view op, const Nest& first, const Nest& second,
                     const std::function<Tensor(const Tensor&, const Tensor&)>& combine);

}  // namespace tideflow::data
