#include "runtime/numerics.h"

#include <algorithm>
#include <cmath>

#include "core/dispatch.h"
#include "runtime/apply.h"

namespace tideflow {
namespace {

template <class Test>
bool has_element(const Tensor& tensor, const Test& test) {
  return is_floating(tensor.dtype()) && dispatch_floating(tensor.dtype(), [&]<class T>() {
           return std::any_of(tensor.values<T>().begin(), tensor.values<T>().end(), test);
         });
}

bool has_nan(const Tensor& tensor) {
  return has_element(tensor, [](auto x) { return std::isnan(x); });
}

bool has_infinity(const Tensor& tensor) {
  return has_element(tensor, [](auto x) { return std::isinf(x); });
}

}  // namespace

void require_sound(const Tensor& result, std::span<const Tensor> inputs) {
  const bool is_nan = has_nan(result);
  if (!is_nan &&
      (!has_infinity(result) || std::any_of(inputs.begin(), inputs.end(), has_infinity))) {
    return;
  }
  std::string message = fmt::format("{} appeared in {}, a {}.", is_nan ? "A NaN" : "An infinity",
                                    describe_origin(result), result.spec());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    message += fmt::format("\n  Input {} is {}, a {}{}.", i, describe_origin(inputs[i]),
                           inputs[i].spec(), has_nan(inputs[i]) ? " that has a NaN" : "");
  }
  throw NumericsError(message);
}

}  // namespace tideflow
