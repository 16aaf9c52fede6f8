// Runs one computation in each of the ways that a loop can run.
#pragma once

#include <functional>
#include <vector>

#include "support/expect.h"
#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {

using Computation = std::function<Tensors(const Tensors&)>;

/// Calls `check` with the computation as it is, compiled, and compiled for unknown sizes.
inline void in_every_mode(const Computation& computation, const Tensors& example,
                          const std::function<void(const Computation&)>& check) {
  std::vector<TensorSpec> open;
  for (const Tensor& x : example) open.push_back({Ints(x.rank(), kUnknown), x.dtype()});
  const auto run = [&](const char* mode, const Computation& version) {
    SCOPED_TRACE(mode);
    check(version);
  };
  run("eager", computation);
  run("compiled", function(computation));
  run("unknown sizes", function(computation, {.input_signature = open}));
}

/// Its first result, and the gradient of that result's total for its first argument.
inline Computation with_gradient(const Computation& computation) {
  return [computation](const Tensors& arguments) -> Tensors {
    GradientTape tape;
    tape.watch(arguments[0]);
    const Tensor y = computation(arguments)[0];
    return {y, tape.gradient(reduce_sum(y), arguments[0],
                             {.unconnected_gradients = Unconnected::zero})};
  };
}

/// Checks both in every mode, with the tape inside the compiled function and outside it.
inline void expect_value_and_gradient(const Computation& computation, const Tensors& arguments,
                                      const std::vector<double>& value,
                                      const std::vector<double>& gradient) {
  const auto check = [&](const Computation& both) {
    const Tensors results = both(arguments);
    EXPECT_TRUE(has_values(results[0], value));
    EXPECT_TRUE(has_values(results[1], gradient));
  };
  in_every_mode(with_gradient(computation), arguments, check);
  SCOPED_TRACE("the tape outside");
  in_every_mode(computation, arguments, [&](const Computation& f) { check(with_gradient(f)); });
}

template <class E>
void expect_error(const Computation& computation, const Tensors& arguments,
                  std::initializer_list<std::string_view> words) {
  in_every_mode(computation, arguments, [&](const Computation& f) {
    EXPECT_TRUE(throws<E>([&] { f(arguments); }, words));
  });
}

}  // namespace tideflow::testing
