// Random programs must give the same bits eagerly and compiled: results, gradients and variables.

#include <rapidcheck.h>

#include <array>

#include "support/expect.h"
#include "tideflow/tideflow.h"

namespace tideflow::testing {
namespace {

/// An op, two earlier values and a setting. Any numbers make a valid instruction, so shrinking a
/// failure needs no care.
using Instruction = std::array<std::uint8_t, 4>;

/// Interprets instructions over a growing list of matrices, whose sides are 1, `rows` or `columns`.
class Machine {
 public:
  Machine(const Tensors& inputs, const Variables& variables)
      : values_(inputs), variables_(variables) {}

  void run(const Instruction& instruction) {
    const auto [op, first, second, setting] = instruction;
    // Mostly recent values, so that chains form.
    const Tensor a = values_[values_.size() - 1 - (first % (first < 160 ? 2 : values_.size()))];
    values_.push_back(compute(op, a, second, setting));
  }

  const Tensors& values() const { return values_; }

 private:
  /// The first value at or after `start` that `fits`, or else `fallback`.
  Tensor find(std::size_t start, const std::function<bool(const Tensor&)>& fits,
              const Tensor& fallback) const {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const Tensor& value = values_[(start + i) % values_.size()];
      if (fits(value)) return value;
    }
    return fallback;
  }

  Tensor partner_of(const Tensor& a, std::size_t start) const {
    const auto broadcasts = [&](const Tensor& b) {
      const auto fits = [&](int axis) {
        return a.shape()[axis] == b.shape()[axis] || a.shape()[axis] == 1 || b.shape()[axis] == 1;
      };
      return fits(0) && fits(1);
    };
    return find(start, broadcasts, a);
  }

  Tensor product_of(const Tensor& a, std::size_t start) const {
    const auto fits = [&](const Tensor& b) { return b.shape()[0] == a.shape()[1]; };
    return matmul(a, find(start, fits, transpose(a))) * 0.25;
  }

  Tensor update(const Variable& variable, std::size_t start, int setting) const {
    const auto fits = [&](const Tensor& b) { return b.shape() == variable.shape(); };
    const Tensor b = find(start, fits, variable);
    if (setting % 4 == 0) variable.assign(b);
    if (setting % 4 == 1) variable.assign(tanh(variable * b));
    if (setting % 4 == 2) assign_sub(variable, b * 0.5);
    if (setting % 4 == 3) scatter_add(variable, constant({0}), b[Slice{0, 1}]);
    return b;
  }

  Tensor compute(int op, const Tensor& a, std::size_t second, int setting) const {
    const int axis = setting % 2;
    const Variable& variable = variables_[setting / 4 % variables_.size()];
    const auto b = [&] { return partner_of(a, second); };
    switch (op % 28) {
      case 0: return tanh(a);
      case 1: return relu(a);
      case 2: return sigmoid(a);
      case 3: return a + b();
      case 4: return a - b();
      case 5: return a * b();
      case 6: return a / (square(b()) + 1);
      case 7: return maximum(a, b());
      case 8: return where(a > b(), a, b() * 2);
      case 9: return a * (setting % 3);
      case 10: return cast(cast(a * 4, int32) % 3, float32) + a;
      case 11:
      case 12: return product_of(a, second);
      case 13: return transpose(a);
      case 14: return reshape(reshape(a, {-1}), {dim(a, axis), dim(a, 1 - axis)});
      case 15: return reduce_mean(a, axis, true);
      case 16: return broadcast_to(a, dims(a + b()));
      case 17: return reverse(a, {axis});
      case 18: return a[{Slice{}, Slice{-1}}];
      case 19: return split(concat({a, a * 2}, axis), 2, axis)[setting / 2 % 2];
      case 20: return softmax(a);
      case 21: return stop_gradient(a);
      case 22: return exp(fill(dims(a), 0.5 * (setting % 3)));
      case 23: return gather(a, argmax(a[{Slice{}, Slice{0, 1}}]));
      case 24: return a + reduce_sum(boolean_mask(a, a > 0)) * 0.01;
      case 25: return variable;
      default: return update(variable, second, setting);
    }
  }

  Tensors values_;
  const Variables& variables_;
};

struct Case {
  std::vector<Instruction> instructions;
  int rows = 0;
  int columns = 0;

  Tensors matrices(int seed) const {
    Tensors result;
    for (const Dims& shape : {Dims{rows, columns}, Dims{columns, rows}, Dims{1, columns}}) {
      result.push_back(
          random::stateless_normal(shape, constant({seed, static_cast<int>(result.size())})));
    }
    return result;
  }

  /// Some values, the gradients of the last, and then a descent step on each variable.
  Tensors run(const Tensors& inputs, const Variables& variables) const {
    GradientTape tape;
    for (const Tensor& input : inputs) tape.watch(input);
    Machine machine(inputs, variables);
    for (const Instruction& instruction : instructions) machine.run(instruction);

    Tensors sources = inputs;
    for (const Variable& variable : variables) sources.push_back(as_source(variable));
    const Tensors& values = machine.values();
    Tensors results =
        tape.gradient(square(values.back()), sources, {.unconnected_gradients = Unconnected::zero});
    for (auto variable = variables.rbegin(); variable != variables.rend(); ++variable) {
      assign_sub(*variable, results.back() * 0.01);
      results.pop_back();
    }
    for (std::size_t i = values.size() % 5; i < values.size(); i += 5) results.push_back(values[i]);
    return results;
  }

  /// The results of two calls in a row, and the variables after them.
  Tensors outcome(bool compile) const {
    Variables variables;
    for (const Tensor& value : matrices(0)) variables.emplace_back(value);
    const auto step = [&](const Tensors& inputs) { return run(inputs, variables); };
    const auto compiled = function(step);
    Tensors outcome;
    for (const int seed : {1, 2}) {
      const Tensors results = compile ? compiled(matrices(seed)) : step(matrices(seed));
      outcome.insert(outcome.end(), results.begin(), results.end());
    }
    outcome.insert(outcome.end(), variables.begin(), variables.end());
    return outcome;
  }
};

void passes_change_no_result() {
  const Case program{.instructions = *rc::gen::scale(
                         0.4, rc::gen::container<std::vector<Instruction>>(
                                  rc::gen::resize(100, rc::gen::arbitrary<Instruction>()))),
                     .rows = *rc::gen::element(1, 2, 7, 33, 150),
                     .columns = *rc::gen::element(1, 3, 16, 33)};
  const Tensors eager = program.outcome(false);
  const Tensors compiled = program.outcome(true);
  for (std::size_t i = 0; i < eager.size(); ++i) {
    const ::testing::AssertionResult same = is_close(compiled[i], eager[i], 0);
    if (!same) RC_FAIL("result " + std::to_string(i) + ": " + same.message());
  }
}

TEST(RandomGraphs, ThePassesChangeNoResult) {
  rc::detail::TestParams parameters;
  parameters.seed = 2024;
  parameters.maxSuccess = 300;
  const auto result =
      rc::detail::checkTestable(passes_change_no_result, rc::detail::TestMetadata(), parameters);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << rc::toString(result);
}

}  // namespace
}  // namespace tideflow::testing
