#include "tideflow/ops/host.h"

#include <utility>

#include "runtime/apply.h"

namespace tideflow {

Tensors host_function(std::string name, std::function<Tensors(const Tensors&)> function,
                      Tensors arguments, std::vector<TensorSpec> results) {
  auto body = [function = std::move(function)](const Arrays& given) {
    Arrays arrays;
    for (const Tensor& x : function(Tensors(given.begin(), given.end()))) {
      arrays.push_back(x.array());
    }
    return arrays;
  };
  return call_host(
      {std::move(name), std::move(results), graph::VariableAccess::writes, std::move(body)},
      std::move(arguments));
}

}  // namespace tideflow
