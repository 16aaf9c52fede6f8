#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "data/elements.h"
#include "tideflow/ops/host.h"

namespace tideflow::data {

/// What `get_next` gives. Throws OutOfRangeError if there is no element.
inline Nest required_element(std::optional<Nest> element) {
  if (!element) throw OutOfRangeError("The iterator has reached the end of its dataset.");
  return std::move(*element);
}

/// Adds to the present trace a call of `make`, whose result must fit `spec`.
inline Nest element_from_host(const std::string& op, const Nest& spec, Tensors arguments,
                              std::function<Nest(const Tensors&)> make) {
  require_tensors(op, spec);
  std::vector<TensorSpec> specs;
  for (const Tensor& x : spec.flatten()) specs.push_back(x.spec());
  auto flat = [make = std::move(make)](const Tensors& given) { return make(given).flatten(); };
  return spec.with_tensors(
      host_function(op, std::move(flat), std::move(arguments), std::move(specs)));
}

}  // namespace tideflow::data
