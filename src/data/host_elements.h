#pragma once

#include <functional>
#include <string>
#include <utility>

#include "data/elements.h"
#include "runtime/apply.h"

namespace tideflow::data {

/// Adds to the present trace a call of `make`, whose result must fit `spec`.
inline Nest element_from_host(const std::string& op, const Nest& spec, Tensors arguments,
                              std::function<Nest(const Tensors&)> make) {
  require_tensors(op, spec);
  graph::Specs specs;
  for (const Tensor& x : spec.flatten()) specs.push_back(x.spec());
  auto body = [make = std::move(make)](const Arrays& given) {
    Arrays results;
    for (const Tensor& x : make(Tensors(given.begin(), given.end())).flatten()) {
      results.push_back(x.array());
    }
    return results;
  };
  return spec.with_tensors(
      call_host({op, std::move(specs), graph::VariableAccess::writes, std::move(body)},
                std::move(arguments)));
}

}  // namespace tideflow::data
