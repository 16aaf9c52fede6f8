// One description of an op gives its whole routine test:
//
//   check_op({.op = softplus,
//             .reference = [](double x) { return std::log1p(std::exp(x)); },
//             .shapes = {{}, {0}, {3, 67}},
//             .range = {-100, 100}});
//
//   check_op({.op = [](const Tensor& x, const Tensor& rows) { return gather(x, rows); },
//             .reference = [](const NdArrays& in) { NdArray out(...); ...; return out; },
//             .inputs = {{{5, 3}, constant({4, 0, 4})}, {Input({2}).in(0, 9), constant({1})}}});
//
// For each trial and dtype it compares:
// - the results with the reference;
// - in float64, first and second derivatives with central differences;
// - results and gradients of a compiled function with the eager ones;
// - the same for a function traced with every dimension unknown.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/expect.h"
#include "support/nd_array.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow::testing {

/// A callable of one, two or three tensors or of `Tensors`, that returns `Tensor` or `Tensors`.
struct Op {
  Op(Tensor (*op)(const Tensor&));
  Op(Tensor (*op)(const Tensor&, const Tensor&));
  Op(Tensor (*op)(const Tensor&, const Tensor&, const Tensor&));
  template <class F>
    requires(std::is_class_v<F> && !std::is_same_v<F, Op>)
  Op(const F& op) {
    using In = const Tensor&;
    if constexpr (std::is_invocable_v<F, const Tensors&>) {
      call = [op](const Tensors& in) { return listed(op(in)); };
    } else if constexpr (std::is_invocable_v<F, In>) {
      call = [op](const Tensors& in) { return listed(op(in.at(0))); };
    } else if constexpr (std::is_invocable_v<F, In, In>) {
      call = [op](const Tensors& in) { return listed(op(in.at(0), in.at(1))); };
      arity = 2;
    } else {
      call = [op](const Tensors& in) { return listed(op(in.at(0), in.at(1), in.at(2))); };
      arity = 3;
    }
  }

  static Tensors listed(const Tensor& output);
  static Tensors listed(Tensors outputs);

  std::function<Tensors(const Tensors&)> call;
  /// How many inputs a trial of `OpCase::shapes` has.
  std::size_t arity = 1;
};

/// The right answer, in one of two forms:
/// - elementwise: a callable of one, two or three doubles, applied to the broadcast inputs;
/// - general: a callable of one `NdArray` or of `NdArrays`, that returns either.
struct Reference {
  template <class F>
    requires(!std::is_same_v<F, Reference>)
  Reference(F f) {  // NOLINT(performance-unnecessary-value-param): a function must decay.
    if constexpr (std::is_invocable_v<F, double>) {
      element = [f](const double* x) -> double { return f(x[0]); };
    } else if constexpr (std::is_invocable_v<F, double, double>) {
      element = [f](const double* x) -> double { return f(x[0], x[1]); };
    } else if constexpr (std::is_invocable_v<F, double, double, double>) {
      element = [f](const double* x) -> double { return f(x[0], x[1], x[2]); };
    } else if constexpr (std::is_invocable_v<F, const NdArrays&>) {
      general = [f](const NdArrays& in) { return listed(f(in)); };
    } else {
      general = [f](const NdArrays& in) { return listed(f(in.at(0))); };
    }
  }

  static NdArrays listed(NdArray output);
  static NdArrays listed(NdArrays outputs);

  std::function<double(const double*)> element;
  std::function<NdArrays(const NdArrays&)> general;
};

/// One input of one trial.
struct Input {
  /// Random numbers of this shape, in the dtype under test. `{}` is a scalar.
  Input() = default;
  Input(std::initializer_list<std::int64_t> sizes) : shape(sizes) {}
  Input(Shape shape) : shape(std::move(shape)) {}
  /// Exactly this tensor, never differentiated: indices, labels, a mask.
  Input(const Tensor& fixed);
  /// These numbers, in the dtype under test.
  static Input of(std::vector<double> values, Shape shape);

  /// Draws from [low, high) instead of the case's range.
  Input in(double low, double high) const;
  /// Leaves it out of the derivatives.
  Input without_gradient() const;
  /// Keeps the sizes of these axes in the trace with unknown dimensions. `reason` tells the reader
  /// why the op needs them.
  Input known(Ints axes, const std::string& reason) const;

  Shape shape;
  Tensor fixed;
  std::optional<std::vector<double>> values;
  std::optional<Range> range;
  bool differentiable = true;
  Ints known_axes;
};

struct OpCase {
  Op op;
  Reference reference;
  /// Trials in which every input is random and has this shape.
  std::vector<Shape> shapes{};
  /// Further trials, each with an entry per input.
  std::vector<std::vector<Input>> inputs{};
  Range range{};
  std::vector<DType> dtypes{float32, float64};
  /// The dtype of each output. Those not listed have the dtype under test.
  std::vector<DType> output_dtypes{};
  /// The highest order to check: 0 for an op without a gradient, or for inputs at a kink.
  int derivatives = 2;
  /// For results, relative to max(1, |expected|). Gradients are allowed ten times as much.
  double float32_tolerance = 1e-5;
  double float64_tolerance = 1e-11;
  std::uint64_t seed = 0;
};

/// Reports what differs as failures of the running test.
void check_op(const OpCase& test);

}  // namespace tideflow::testing
