#include "tideflow/compat/rnn_cell.h"

#include <utility>

#include "data/elements.h"
#include "runtime/apply.h"
#include "runtime/nest_items.h"
#include "tideflow/compat/operations.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/shapes.h"

namespace tideflow::v1::rnn_cell {
namespace {

Tensor clipped(const Tensor& x, std::optional<double> limit) {
  return limit ? clip_by_value(x, -*limit, *limit) : x;
}

class StockCell : public ScopedCell {
 public:
  StockCell(const char* kind, std::int64_t units, const CellOptions& options)
      : ScopedCell(options.name.empty() ? kind : options.name, options.reuse),
        units_(units),
        options_(options) {
    if (units < 1) fail<ValueError>(kind, "num_units must be positive, but is {}.", units);
  }

  Nest state_size() const override { return Nest::of(units_); }
  Nest output_size() const override { return Nest::of(units_); }

 protected:
  std::int64_t units() const { return units_; }
  Tensor activate(const Tensor& x) const { return options_.activation(x); }

  Variable weight(const std::string& name, Shape shape, DType dtype) const {
    return get_variable(name, {std::move(shape), dtype, options_.kernel_initializer});
  }

  /// `[inputs, state] kernel + bias`, with weights whose names start with `lead`.
  Tensor linear(const Tensor& inputs, const Tensor& state, std::int64_t width,
                const std::string& lead = {}, const char* first_bias = "zeros") const {
    if (inputs.rank() != 2 || inputs.shape()[1] == kUnknown) {
      throw ShapeError(
          fmt::format("A cell takes [batch, features], with a known number of "
                      "features, but its input is {}.",
                      inputs.spec()));
    }
    const Tensor both = concat({inputs, state}, 1);
    const Variable kernel = weight(lead + "kernel", {both.shape()[1], width}, both.dtype());
    const Variable bias =
        get_variable(lead + "bias",
                     {Shape{width}, both.dtype(), options_.bias_initializer.value_or(first_bias)});
    return matmul(both, kernel) + bias;
  }

 private:
  std::int64_t units_;
  CellOptions options_;
};

struct BasicCell final : StockCell {
  using StockCell::StockCell;

  CellResult step(const Nest& inputs, const Nest& state) override {
    const Tensor output = activate(linear(inputs, state, units()));
    return {output, output};
  }
};

struct GatedCell final : StockCell {
  using StockCell::StockCell;

  CellResult step(const Nest& inputs, const Nest& state) override {
    const Tensor& h = state.tensor();
    const Tensors gates = split(sigmoid(linear(inputs, h, 2 * units(), "gates/", "ones")), 2, 1);
    const Tensor candidate = activate(linear(inputs, gates[0] * h, units(), "candidate/"));
    const Tensor output = gates[1] * h + (1 - gates[1]) * candidate;
    return {output, output};
  }
};

class MemoryCell final : public StockCell {
 public:
  MemoryCell(std::int64_t units, const LSTMOptions& lstm, const CellOptions& options)
      : StockCell("lstm_cell", units, options),
        lstm_(lstm),
        outputs_(lstm.num_proj.value_or(units)) {}

  Nest state_size() const override {
    if (!lstm_.state_is_tuple) return Nest::of(units() + outputs_);
    return Nest::list({Nest::of(units()), Nest::of(outputs_)});
  }
  Nest output_size() const override { return Nest::of(outputs_); }

 protected:
  CellResult step(const Nest& inputs, const Nest& state) override {
    const Tensors parts =
        lstm_.state_is_tuple ? state.flatten() : split(state, Dims{units(), outputs_}, 1);
    if (parts.size() != 2) {
      throw ValueError(fmt::format("An LSTM's state is (c, h), not {}.", to_string(state)));
    }
    // The input gate, the new value, the forget gate and the output gate.
    Tensors gates = split(linear(inputs, parts[1], 4 * units()), 4, 1);
    const DType dtype = gates[0].dtype();
    if (lstm_.use_peepholes) {
      gates[2] += weight("w_f_diag", {units()}, dtype) * parts[0];
      gates[0] += weight("w_i_diag", {units()}, dtype) * parts[0];
    }
    const Tensor c = clipped(
        parts[0] * sigmoid(gates[2] + lstm_.forget_bias) + sigmoid(gates[0]) * activate(gates[1]),
        lstm_.cell_clip);
    if (lstm_.use_peepholes) gates[3] += weight("w_o_diag", {units()}, dtype) * c;
    Tensor h = activate(c) * sigmoid(gates[3]);
    if (lstm_.num_proj) {
      h = clipped(matmul(h, weight("projection/kernel", {units(), outputs_}, dtype)),
                  lstm_.proj_clip);
    }
    return {h, lstm_.state_is_tuple ? state.with_tensors(Tensors{c, h}) : Nest(concat({c, h}, 1))};
  }

 private:
  LSTMOptions lstm_;
  std::int64_t outputs_;
};

class StackedCell final : public ScopedCell {
 public:
  explicit StackedCell(std::vector<CellPointer> cells)
      : ScopedCell("multi_rnn_cell"), cells_(std::move(cells)) {
    if (cells_.empty()) fail<ValueError>("MultiRNNCell", "it needs at least one cell.");
  }

  Nest state_size() const override {
    std::vector<Nest> sizes;
    sizes.reserve(cells_.size());
    for (const CellPointer& cell : cells_) sizes.push_back(cell->state_size());
    return Nest::list(std::move(sizes));
  }
  Nest output_size() const override { return cells_.back()->output_size(); }
  Nest zero_state(const Dim& batch, DType dtype) const override {
    std::vector<Nest> states;
    states.reserve(cells_.size());
    for (const CellPointer& cell : cells_) states.push_back(cell->zero_state(batch, dtype));
    return Nest::list(std::move(states));
  }

 protected:
  CellResult step(const Nest& inputs, const Nest& state) override {
    if (state.items().size() != cells_.size()) {
      fail<ValueError>("MultiRNNCell", "it needs a state for each of its {} cells, but got {}.",
                       cells_.size(), to_string(state));
    }
    Nest flowing = inputs;
    std::vector<Nest> states;
    for (const CellPointer& cell : cells_) {
      const InVariableScope scope(fmt::format("cell_{}", states.size()));
      CellResult result = (*cell)(flowing, state.at(states.size()));
      flowing = std::move(result.output);
      states.push_back(std::move(result.state));
    }
    return {flowing, with_items(state, std::move(states))};
  }

 private:
  std::vector<CellPointer> cells_;
};

class WrappedCell final : public RNNCell {
 public:
  using Around = std::function<CellResult(RNNCell& cell, const Nest& inputs, const Nest& state)>;

  WrappedCell(CellPointer cell, Around around)
      : cell_(std::move(cell)), around_(std::move(around)) {}

  CellResult operator()(const Nest& inputs, const Nest& state) override {
    const ImplicitGraph implicit(Nest::list({inputs, state}));
    return around_(*cell_, inputs, state);
  }
  Nest state_size() const override { return cell_->state_size(); }
  Nest output_size() const override { return cell_->output_size(); }
  Nest zero_state(const Dim& batch, DType dtype) const override {
    return cell_->zero_state(batch, dtype);
  }

 private:
  CellPointer cell_;
  Around around_;
};

Nest kept(const Nest& values, const Tensor& probability, std::optional<std::int64_t> seed) {
  if (!probability.is_symbolic() && probability.item<double>() == 1) return values;
  return values.map([&](const Tensor& x) {
    return is_floating(x.dtype()) ? dropout(x, 1 - cast(probability, x.dtype()), {}, seed) : x;
  });
}

Nest kept_state(const Nest& state, const KeepProbabilities& keep) {
  if (state.kind() != Nest::Kind::list) return kept(state, keep.state, keep.seed);
  std::vector<Nest> items = state.items();
  const bool is_pair = items.size() == 2 && items[0].kind() == Nest::Kind::tensor &&
                       items[1].kind() == Nest::Kind::tensor;
  for (std::size_t i = is_pair ? 1 : 0; i < items.size(); ++i)
    items[i] = kept_state(items[i], keep);
  return with_items(state, std::move(items));
}

}  // namespace

Nest zeros_of_size(const Nest& sizes, const Dim& batch, DType dtype) {
  const ImplicitGraph implicit(batch.is_known() ? Tensor() : batch.tensor());
  return data::map_leaves(sizes, [&](const Nest& size) -> Nest {
    const auto* number = std::get_if<std::int64_t>(&size.static_value());
    Dims shape = number != nullptr ? Dims{*number} : to_dims(size.tensor());
    shape.insert(shape.begin(), batch);
    // Through an identity, so that no two parts of a state are one tensor to a feed.
    return identity(zeros(shape, dtype));
  });
}

Nest RNNCell::zero_state(const Dim& batch, DType dtype) const {
  return zeros_of_size(state_size(), batch, dtype);
}

CellResult ScopedCell::operator()(const Nest& inputs, const Nest& state) {
  const ImplicitGraph implicit(Nest::list({inputs, state}));
  CellResult result;
  scope_([&] { result = step(inputs, state); });
  return result;
}

std::shared_ptr<ScopedCell> basic_rnn_cell(std::int64_t units, const CellOptions& options) {
  return std::make_shared<BasicCell>("basic_rnn_cell", units, options);
}

std::shared_ptr<ScopedCell> gru_cell(std::int64_t units, const CellOptions& options) {
  return std::make_shared<GatedCell>("gru_cell", units, options);
}

std::shared_ptr<ScopedCell> lstm_cell(std::int64_t units, const LSTMOptions& lstm,
                                      const CellOptions& options) {
  return std::make_shared<MemoryCell>(units, lstm, options);
}

std::shared_ptr<ScopedCell> multi_rnn_cell(std::vector<CellPointer> cells) {
  return std::make_shared<StackedCell>(std::move(cells));
}

CellPointer dropout_wrapper(CellPointer cell, const KeepProbabilities& keep) {
  for (const Tensor& probability : {keep.input, keep.output, keep.state}) {
    if (probability.is_symbolic()) continue;
    if (const auto p = probability.item<double>(); !(p > 0 && p <= 1)) {
      fail<ValueError>("DropoutWrapper", "a keep probability must lie in (0, 1], but is {}.", p);
    }
  }
  return std::make_shared<WrappedCell>(
      std::move(cell), [keep](RNNCell& inner, const Nest& inputs, const Nest& state) -> CellResult {
        const CellResult result = inner(kept(inputs, keep.input, keep.seed), state);
        return {kept(result.output, keep.output, keep.seed), kept_state(result.state, keep)};
      });
}

CellPointer residual_wrapper(CellPointer cell) {
  return std::make_shared<WrappedCell>(
      std::move(cell), [](RNNCell& inner, const Nest& inputs, const Nest& state) -> CellResult {
        const CellResult result = inner(inputs, state);
        return {data::combine_tensors("ResidualWrapper", result.output, inputs, add), result.state};
      });
}

}  // namespace tideflow::v1::rnn_cell
