#include "tideflow/nn/stock_cells.h"

#include <algorithm>

#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// Throws ValueError if an option that `kind` lacks is not at its default.
void refuse_foreign_options(const CellOptions& options, CellKind kind) {
  const auto refuse = [](const char* name, const char* owners) {
    fail<ValueError>("Cell", "only {} has the option {}.", owners, name);
  };
  const bool has_own_gates =
      !to_option(options.recurrent_activation).has_structure_of(to_option("sigmoid"));
  if (has_own_gates && kind == CellKind::simple) refuse("recurrent_activation", "an LSTM or a GRU");
  if (!options.unit_forget_bias && kind != CellKind::lstm) refuse("unit_forget_bias", "an LSTM");
  if (!options.reset_after && kind != CellKind::gru) refuse("reset_after", "a GRU");
}

}  // namespace

Fields CellOptions::fields_for(CellKind kind) {
  Fields all = {required("units", units),
                {"activation", activation},
                {"recurrent_activation", recurrent_activation},
                {"use_bias", use_bias},
                {"kernel_initializer", kernel_initializer},
                {"recurrent_initializer", recurrent_initializer},
                {"bias_initializer", bias_initializer},
                {"unit_forget_bias", unit_forget_bias},
                {"kernel_regularizer", kernel_regularizer},
                {"recurrent_regularizer", recurrent_regularizer},
                {"bias_regularizer", bias_regularizer},
                {"kernel_constraint", kernel_constraint},
                {"recurrent_constraint", recurrent_constraint},
                {"bias_constraint", bias_constraint},
                {"dropout", dropout},
                {"recurrent_dropout", recurrent_dropout},
                {"reset_after", reset_after},
                {"seed", seed}};
  std::erase_if(all, [&](const Field& field) {
    return (field.name == "recurrent_activation" && kind == CellKind::simple) ||
           (field.name == "unit_forget_bias" && kind != CellKind::lstm) ||
           (field.name == "reset_after" && kind != CellKind::gru);
  });
  return all;
}

StockCell::StockCell(CellOptions options, CellKind kind)
    : Cell({options.name, options.dtype, options.trainable}),
      options_(std::move(options)),
      kind_(kind) {
  refuse_foreign_options(options_, kind_);
  require_size("Cell", "units", options_.units);
  require_rate("Cell", "dropout", options_.dropout);
  require_rate("Cell", "recurrent_dropout", options_.recurrent_dropout);
}

Config StockCell::config() const {
  CellOptions options = options_;
  return merged(Cell::config(), config_of(options.fields_for(kind_)));
}

Nest StockCell::initial_state(const Dim& batch, DType dtype) {
  const bool has_dtype = built() || options_.dtype;
  Tensors state;
  for (int i = 0; i < state_count(); ++i) {
    state.push_back(zeros({batch, options_.units}, has_dtype ? this->dtype() : dtype));
  }
  return state;
}

void StockCell::add_weights(const InputSpecs& inputs, std::int64_t gates, const Shape& bias_shape,
                            const Initializer& bias_initializer) {
  const TensorSpec& input = inputs.only();
  if (input.shape.rank() != 2) {
    fail<ShapeError>(default_name(),
                     "a step takes [batch, features], but was given {}. A sequence is [batch, "
                     "time, features].",
                     input);
  }
  const std::int64_t width = gates * options_.units;
  kernel_ = add_weight(
      "kernel", {input.shape[1], width},
      {options_.kernel_initializer, options_.kernel_regularizer, options_.kernel_constraint});
  recurrent_kernel_ = add_weight("recurrent_kernel", {options_.units, width},
                                 {options_.recurrent_initializer, options_.recurrent_regularizer,
                                  options_.recurrent_constraint});
  if (!options_.use_bias) return;
  bias_ = add_weight("bias", bias_shape,
                     {bias_initializer, options_.bias_regularizer, options_.bias_constraint});
}

std::optional<RandomSource> StockCell::mask_source() const {
  if (options_.dropout == 0 && options_.recurrent_dropout == 0) return std::nullopt;
  return RandomSource(options_.seed);
}

Tensors StockCell::checked_state(const Nest& state) const {
  Tensors parts = state.flatten();
  const Shape wanted{kUnknown, options_.units};
  const auto fits = [&](const Tensor& part) { return part.shape().is_compatible_with(wanted); };
  if (std::ssize(parts) != state_count() || !std::all_of(parts.begin(), parts.end(), fits)) {
    fail<ShapeError>(default_name(), "its state is {} of [batch, {}], but it was given {}.",
                     state_count() == 1 ? "one tensor" : "two tensors", options_.units,
                     to_string(state));
  }
  for (Tensor& part : parts) part = cast(part, dtype());
  return parts;
}

Tensor StockCell::visible_input(const Nest& inputs, const CallArguments& arguments) const {
  const Tensor x = cast(only_input(inputs, arguments), dtype());
  const double rate = options_.dropout;
  return rate > 0 && arguments.is_training() ? sequence_dropout(x, rate, 0) : x;
}

Tensor StockCell::visible_state(const Tensor& h, const CallArguments& arguments) const {
  const double rate = options_.recurrent_dropout;
  return rate > 0 && arguments.is_training() ? sequence_dropout(h, rate, 1) : h;
}

Tensor StockCell::with_bias(const Tensor& x) const { return options_.use_bias ? x + bias_ : x; }

void SimpleRNNCell::on_build(const InputSpecs& inputs) {
  add_weights(inputs, 1, {options().units}, options().bias_initializer);
}

CellResult SimpleRNNCell::step(const Nest& inputs, const Nest& state,
                               const CallArguments& arguments) {
  const Tensor x = visible_input(inputs, arguments);
  const Tensor seen = visible_state(checked_state(state)[0], arguments);
  const Tensor h =
      options().activation(with_bias(matmul(x, kernel())) + matmul(seen, recurrent_kernel()));
  return {h, arranged_like(state, h)};
}

void LSTMCell::on_build(const InputSpecs& inputs) {
  const std::int64_t units = options().units;
  const Initializer& others = options().bias_initializer;
  const Initializer remembering = [&](const TensorSpec& spec) {
    return concat({others({{units}, spec.dtype}), ones({units}, spec.dtype),
                   others({{2 * units}, spec.dtype})},
                  0);
  };
  add_weights(inputs, 4, {4 * units}, options().unit_forget_bias ? remembering : others);
}

CellResult LSTMCell::step(const Nest& inputs, const Nest& state, const CallArguments& arguments) {
  const Tensors before = checked_state(state);
  const Tensor x = visible_input(inputs, arguments);
  const Tensor seen = visible_state(before[0], arguments);
  const Tensors z = split(with_bias(matmul(x, kernel())) + matmul(seen, recurrent_kernel()), 4, -1);
  const Tensor c = gate(z[1]) * before[1] + gate(z[0]) * options().activation(z[2]);
  const Tensor h = gate(z[3]) * options().activation(c);
  return {h, Tensors{h, c}};
}

Nest LSTMCell::map_hidden(const Nest& state,
                          const std::function<Tensor(const Tensor&)>& replace) const {
  const Tensors parts = checked_state(state);
  return state.with_tensors(Tensors{replace(parts[0]), parts[1]});
}

void GRUCell::on_build(const InputSpecs& inputs) {
  const std::int64_t width = 3 * options().units;
  add_weights(inputs, 3, options().reset_after ? Shape{2, width} : Shape{width},
              options().bias_initializer);
}

CellResult GRUCell::step(const Nest& inputs, const Nest& state, const CallArguments& arguments) {
  const Tensor before = checked_state(state)[0];
  const Tensor seen = visible_state(before, arguments);
  const Tensor projected = matmul(visible_input(inputs, arguments), kernel());

  Tensor update;
  Tensor candidate;
  if (options().reset_after) {
    const Tensors biases = options().use_bias ? unstack(bias()) : Tensors();
    const Tensor recurrent = matmul(seen, recurrent_kernel());
    const Tensors x = split(biases.empty() ? projected : projected + biases[0], 3, -1);
    const Tensors h = split(biases.empty() ? recurrent : recurrent + biases[1], 3, -1);
    update = gate(x[0] + h[0]);
    candidate = x[2] + gate(x[1] + h[1]) * h[2];
  } else {
    const Tensors kernels = split(recurrent_kernel(), {2 * options().units, -1}, 1);
    const Tensors x = split(with_bias(projected), 3, -1);
    const Tensors h = split(matmul(seen, kernels[0]), 2, -1);
    update = gate(x[0] + h[0]);
    candidate = x[2] + matmul(gate(x[1] + h[1]) * seen, kernels[1]);
  }
  const Tensor h = update * before + (1 - update) * options().activation(candidate);
  return {h, arranged_like(state, h)};
}

}  // namespace tideflow
