#include "support/check_op.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "tideflow/autodiff/gradient_tape.h"
#include "tideflow/runtime/function.h"

namespace tideflow::testing {
namespace {

using Call = std::function<Tensors(const Tensors&)>;

/// A function, with the arguments at which to try it.
struct Subject {
  Call call;
  Tensors arguments;
  /// The positions of the arguments to differentiate by.
  std::vector<std::size_t> sources;
  /// The arguments' specs, with as few sizes as the function needs.
  std::vector<TensorSpec> signature;
};

class Seeds {
 public:
  explicit Seeds(std::uint64_t seed) : next_(seed << 20U) {}
  std::uint64_t next() { return next_++; }

 private:
  std::uint64_t next_;
};

TensorSpec without_sizes(const TensorSpec& spec, const Ints& known_axes = {}) {
  Ints sizes(spec.shape.rank(), kUnknown);
  for (const std::int64_t axis : known_axes) {
    sizes[normalize_axis(axis, spec.shape.rank())] = spec.shape[axis];
  }
  return {sizes, spec.dtype};
}

Tensors floats_among(Tensors tensors) {
  std::erase_if(tensors, [](const Tensor& tensor) { return !is_floating(tensor.dtype()); });
  return tensors;
}

Tensors random_like(const Tensors& tensors, Seeds& seeds) {
  Tensors random;
  for (const Tensor& tensor : tensors) {
    random.push_back(random_tensor(tensor.shape(), tensor.dtype(), seeds.next(), {-1, 1}));
  }
  return random;
}

/// Maps the arguments of `subject`, followed by a weight for each of its float results, to the
/// gradients of the weighted sum of those results. This can be a subject in its turn.
Subject derivative_of(const Subject& subject, const Tensors& weights) {
  Subject derivative = subject;
  derivative.call = [subject](const Tensors& all) {
    const auto first_weight = all.begin() + std::ssize(subject.arguments);
    GradientTape tape;
    Tensors sources;
    for (const std::size_t position : subject.sources) {
      sources.push_back(all[position]);
      tape.watch(all[position]);
    }
    const Tensors targets = floats_among(subject.call(Tensors(all.begin(), first_weight)));
    return tape.gradient(targets, sources,
                         {.output_gradients = Tensors(first_weight, all.end()),
                          .unconnected_gradients = Unconnected::zero});
  };
  for (const Tensor& weight : weights) {
    derivative.sources.push_back(derivative.arguments.size());
    derivative.arguments.push_back(weight);
    derivative.signature.push_back(without_sizes(weight.spec()));
  }
  return derivative;
}

Subject compiled(Subject subject, bool with_unknown_sizes) {
  FunctionOptions options;
  if (with_unknown_sizes) options.input_signature = subject.signature;
  const Function function(
      [call = subject.call](const Nest& arguments) { return Nest(call(arguments.flatten())); },
      options);
  subject.call = [function](const Tensors& arguments) { return function(arguments).flatten(); };
  return subject;
}

Tensors run(const Subject& subject) { return subject.call(subject.arguments); }

void expect_close(const Tensors& actual, const Tensors& expected, double tolerance,
                  const char* what) {
  ASSERT_EQ(actual.size(), expected.size()) << what;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(is_close(actual[i], expected[i], tolerance)) << what << ", result " << i;
  }
}

NdArrays evaluate(const Reference& reference, const Tensors& arguments) {
  NdArrays inputs;
  for (const Tensor& argument : arguments) inputs.push_back(NdArray::of(argument));
  if (reference.general) return reference.general(inputs);

  Shape shape;
  for (const NdArray& input : inputs) shape = broadcast_shapes(shape, input.shape);
  NdArray result(shape);
  std::array<double, 3> elements{};
  for (const Ints& index : indices_of(shape)) {
    for (std::size_t i = 0; i < inputs.size(); ++i) elements.at(i) = inputs[i].broadcast_at(index);
    result.at(index) = reference.element(elements.data());
  }
  return {result};
}

void check_values(const OpCase& test, DType dtype, const Tensors& arguments, const Tensors& results,
                  double tolerance) {
  const NdArrays expected = evaluate(test.reference, arguments);
  ASSERT_EQ(results.size(), expected.size()) << "the number of results";
  for (std::size_t i = 0; i < results.size(); ++i) {
    const DType wanted = i < test.output_dtypes.size() ? test.output_dtypes[i] : dtype;
    EXPECT_TRUE(
        is_close(results[i], expected[i].to_tensor(wanted), is_floating(wanted) ? tolerance : 0))
        << "against the reference, result " << i;
  }
}

/// Each element alone for a small input. For a large one, both ends and a few random directions,
/// along which a mistake in any element shows.
NdArrays directions_for(const Shape& shape, Seeds& seeds) {
  constexpr std::int64_t kSmall = 12;
  const std::int64_t size = shape.size();
  NdArrays directions;
  for (std::int64_t i = 0; i < size; i += size <= kSmall ? 1 : size - 1) {
    directions.emplace_back(shape).values[i] = 1;
  }
  for (int i = 0; size > kSmall && i < 2; ++i) {
    directions.push_back(NdArray::of(random_tensor(shape, float64, seeds.next(), {-1, 1})));
  }
  return directions;
}

struct Slope {
  double value = 0;
  double rounding_error = 0;
};

Slope central_difference(const Subject& subject, const Tensors& weights, std::size_t position,
                         const NdArray& direction, double step) {
  const auto results_at = [&](double distance) {
    NdArray moved = NdArray::of(subject.arguments[position]);
    for (std::size_t i = 0; i < moved.values.size(); ++i) {
      moved.values[i] += distance * direction.values[i];
    }
    Tensors arguments = subject.arguments;
    arguments[position] = moved.to_tensor(float64);
    return floats_among(subject.call(arguments));
  };
  const Tensors above = results_at(step);
  const Tensors below = results_at(-step);
  Slope slope;
  for (std::size_t result = 0; result < weights.size(); ++result) {
    const std::vector<double> weight = weights[result].to_vector<double>();
    const std::vector<double> high = above[result].to_vector<double>();
    const std::vector<double> low = below[result].to_vector<double>();
    for (std::size_t i = 0; i < weight.size(); ++i) {
      if (high[i] == low[i]) continue;
      slope.value += weight[i] * (high[i] - low[i]) / (2 * step);
      slope.rounding_error += std::abs(weight[i] * high[i]) * 1e-15 / step;
    }
  }
  return slope;
}

void check_differences(const Subject& subject, const Tensors& weights, const Tensors& gradients,
                       Seeds& seeds) {
  for (std::size_t source = 0; source < subject.sources.size(); ++source) {
    const std::size_t position = subject.sources[source];
    const NdArray gradient = NdArray::of(gradients[source]);
    for (const NdArray& direction : directions_for(gradient.shape, seeds)) {
      double claimed = 0;
      for (std::size_t i = 0; i < gradient.values.size(); ++i) {
        claimed += gradient.values[i] * direction.values[i];
      }
      Slope measured;
      const auto agrees_at = [&](double step) {
        measured = central_difference(subject, weights, position, direction, step);
        return std::abs(measured.value - claimed) <=
               1e-6 * std::max(1.0, std::abs(measured.value)) + measured.rounding_error;
      };
      // A step may happen to cross a kink, which a shorter one stays clear of.
      if (agrees_at(1e-6) || agrees_at(3e-8)) continue;
      ADD_FAILURE() << "along argument " << position << " the gradient gives the slope " << claimed
                    << ", but differences give " << measured.value << ". The gradient is "
                    << gradients[source];
      break;
    }
  }
}

/// Finite differences need float64, so float32 gradients are compared with float64 ones.
void check_against_float64(Subject subject, const std::vector<Input>& inputs, Tensors weights,
                           const Tensors& gradients, double tolerance) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].fixed.defined()) continue;
    subject.arguments[i] = NdArray::of(subject.arguments[i]).to_tensor(float64);
  }
  const Tensors results = floats_among(run(subject));
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] = NdArray::of(weights[i]).to_tensor(results[i].dtype());
  }
  Tensors expected = run(derivative_of(subject, weights));
  for (Tensor& gradient : expected) gradient = NdArray::of(gradient).to_tensor(float32);
  expect_close(gradients, expected, tolerance, "float32 gradients against float64");
}

void check_compiled(const Subject& subject, const Tensors& results, double tolerance) {
  expect_close(run(compiled(subject, false)), results, tolerance, "compiled");
  expect_close(run(compiled(subject, true)), results, tolerance, "compiled for unknown sizes");
}

Subject subject_for(const OpCase& test, const std::vector<Input>& inputs, DType dtype,
                    Seeds& seeds) {
  Subject subject{.call = test.op.call};
  for (const Input& input : inputs) {
    Tensor argument = input.fixed;
    if (input.values) {
      NdArray given(input.shape);
      given.values = *input.values;
      argument = given.to_tensor(dtype);
    } else if (!argument.defined()) {
      argument = random_tensor(input.shape, dtype, seeds.next(), input.range.value_or(test.range));
    }
    if (input.differentiable && is_floating(dtype)) {
      subject.sources.push_back(subject.arguments.size());
    }
    subject.arguments.push_back(argument);
    subject.signature.push_back(without_sizes(argument.spec(), input.known_axes));
  }
  return subject;
}

void check_trial(const OpCase& test, const std::vector<Input>& inputs, DType dtype) {
  Seeds seeds(test.seed);
  Subject subject = subject_for(test, inputs, dtype, seeds);
  std::string description = "for";
  for (const Tensor& argument : subject.arguments) description += " " + to_string(argument.spec());
  SCOPED_TRACE(description);

  const double tolerance = dtype == float64 ? test.float64_tolerance : test.float32_tolerance;
  Tensors results = run(subject);
  check_values(test, dtype, subject.arguments, results, tolerance);
  check_compiled(subject, results, is_floating(dtype) ? tolerance : 0);

  const bool has_float64 = std::count(test.dtypes.begin(), test.dtypes.end(), float64) > 0;
  const int orders = std::min(test.derivatives, dtype == float64 ? 2 : 1);
  for (int order = 1; order <= orders; ++order) {
    SCOPED_TRACE("derivative " + std::to_string(order));
    const Tensors weights = random_like(floats_among(results), seeds);
    if (subject.sources.empty() || weights.empty()) return;
    const Subject derivative = derivative_of(subject, weights);
    const Tensors gradients = run(derivative);
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      ASSERT_EQ(to_string(gradients[i].spec()),
                to_string(subject.arguments[subject.sources[i]].spec()));
    }
    if (dtype == float64) {
      check_differences(subject, weights, gradients, seeds);
    } else if (has_float64) {
      check_against_float64(subject, inputs, weights, gradients, 10 * tolerance);
    }
    check_compiled(derivative, gradients, 10 * tolerance);
    for (const bool with_unknown_sizes : {false, true}) {
      expect_close(run(derivative_of(compiled(subject, with_unknown_sizes), weights)), gradients,
                   10 * tolerance, "a tape around a compiled call");
    }
    subject = derivative;
    results = gradients;
  }
}

}  // namespace

Op::Op(Tensor (*op)(const Tensor&))
    : call([op](const Tensors& in) { return listed(op(in.at(0))); }) {}

Op::Op(Tensor (*op)(const Tensor&, const Tensor&))
    : call([op](const Tensors& in) { return listed(op(in.at(0), in.at(1))); }), arity(2) {}

Op::Op(Tensor (*op)(const Tensor&, const Tensor&, const Tensor&))
    : call([op](const Tensors& in) { return listed(op(in.at(0), in.at(1), in.at(2))); }),
      arity(3) {}

Tensors Op::listed(const Tensor& output) { return {output}; }
Tensors Op::listed(Tensors outputs) { return outputs; }

NdArrays Reference::listed(NdArray output) { return {std::move(output)}; }
NdArrays Reference::listed(NdArrays outputs) { return outputs; }

Input::Input(const Tensor& fixed) : shape(fixed.shape()), fixed(fixed), differentiable(false) {}

Input Input::of(std::vector<double> values, Shape shape) {
  if (std::ssize(values) != shape.size()) {
    throw std::invalid_argument("the values do not fill " + to_string(shape));
  }
  Input input(std::move(shape));
  input.values = std::move(values);
  return input;
}

Input Input::in(double low, double high) const {
  Input input = *this;
  input.range = {low, high};
  return input;
}

Input Input::without_gradient() const {
  Input input = *this;
  input.differentiable = false;
  return input;
}

Input Input::known(Ints axes, const std::string& reason) const {
  if (reason.empty()) throw std::invalid_argument("say why the op needs these sizes");
  Input input = *this;
  input.known_axes = std::move(axes);
  return input;
}

void check_op(const OpCase& test) {
  std::vector<std::vector<Input>> trials = test.inputs;
  for (const Shape& shape : test.shapes) trials.emplace_back(test.op.arity, Input(shape));
  ASSERT_FALSE(trials.empty() || test.dtypes.empty()) << "the case has nothing to try";
  for (const std::vector<Input>& inputs : trials) {
    for (const DType dtype : test.dtypes) check_trial(test, inputs, dtype);
  }
}

}  // namespace tideflow::testing
