#include <cmath>

#include "compat/graphs.h"

namespace tideflow::testing {
namespace {

using GraphRecurrence = InGraph;

/// Adds its input, scaled by a weight, to its state, and logs that.
struct SummingCell final : v1::rnn_cell::ScopedCell {
  SummingCell() : ScopedCell("summing") {}

  Nest state_size() const override { return Nest::of(std::int64_t{1}); }
  Nest output_size() const override { return state_size(); }
  CellResult step(const Nest& inputs, const Nest& state) override {
    const Tensor sum =
        state.tensor() + inputs.tensor() * v1::get_variable("w", {.initial_value = 2.0});
    v1::summary::scalar("first", sum[{0, 0}], {.is_exact_tag = true});
    return {sum, sum};
  }
};

TEST_F(GraphRecurrence, StopsAtEachLengthAndLogsFromInsideTheLoop) {
  const Tensor x = v1::placeholder({{kUnknown, kUnknown, 1}, float32});
  SummingCell forward;
  SummingCell backward;
  const v1::nn::BothWays both = v1::nn::bidirectional_dynamic_rnn(
      forward, backward, x, {.sequence_length = constant({3, 2})});
  EXPECT_EQ(forward.scope().variables().at(0).name(), "bidirectional_rnn/fw/summing/w");

  const Tensors values =
      initialized_session().run(Tensors{both.forward.outputs, both.backward.outputs,
                                        both.forward.state, v1::summary::merge_all()},
                                {{x, constant({1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}, {2, 3, 1})}});
  EXPECT_TRUE(has_values(values[0], {2, 6, 12, 8, 18, 0}));
  EXPECT_TRUE(has_values(values[1], {12, 10, 6, 18, 10, 0}));
  EXPECT_TRUE(has_values(values[2], {12, 18}));
  const io::Summary logged = io::Summary::parse(values[3].item<std::string>());
  ASSERT_EQ(logged.values.size(), 1);
  EXPECT_FLOAT_EQ(*logged.values[0].simple_value, (2 + 6 + 12 + 6 + 10 + 12) / 6.0F);
}

TEST_F(GraphRecurrence, HasTensorFlowsLstm) {
  const auto cell =
      v1::rnn_cell::lstm_cell(1, {}, {.kernel_initializer = initializers::constant(0.5)});
  const Nest state = v1::nn::dynamic_rnn(*cell, ones({1, 1, 1})).state;
  const auto logistic = [](double z) { return 1 / (1 + std::exp(-z)); };
  const double c = logistic(0.5) * std::tanh(0.5);
  const Nest values = initialized_session().run(state);
  EXPECT_TRUE(has_values(values.at(0), {c}));
  EXPECT_TRUE(has_values(values.at(1), {logistic(0.5) * std::tanh(c)}));
}

TEST_F(GraphRecurrence, RunsARawLoopUntilAllHaveFinished) {
  SummingCell cell;
  const Tensor limits = constant({1, 3});
  const v1::nn::RawResult result = v1::nn::raw_rnn(
      cell, [&](const Tensor& time, const Nest& output, const Nest& state, const Nest& /*loop*/) {
        const bool is_first = output.is_none();
        return v1::nn::RawStep{time >= limits, is_first ? Nest(ones({2, 1})) : output,
                               is_first ? cell.zero_state(2, float32) : state, output};
      });
  const Tensors values = initialized_session().run(
      Tensors{TensorArray::from_nest(result.emitted).stack(), result.state});
  EXPECT_TRUE(has_values(values[0], {2, 2, 0, 6, 0, 18}));
  EXPECT_TRUE(has_values(values[1], {2, 18}));
}

}  // namespace
}  // namespace tideflow::testing
