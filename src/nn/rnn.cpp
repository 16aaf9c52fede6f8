#include "tideflow/nn/rnn.h"

#include <algorithm>

#include "nn/loss_scope.h"
#include "nn/recurrent.h"
#include "ops/rows.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "tideflow/control/loops.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

using SequenceStep = std::function<Recurred(const Nest& state, const Nest& inputs)>;

/// Between [batch, time, ...] and [time, batch, ...]. The compiler cancels two in a row, as between
/// stacked layers.
Tensor swap_batch_and_time(const Tensor& x) { return move_axis(x, 0, 1); }

/// The [batch, time] that all `specs` start with.
Shape batch_and_time(const std::vector<TensorSpec>& specs, const Cell& cell, std::string_view op) {
  if (specs.empty()) fail<ValueError>(op, "it needs at least one tensor as its input.");
  Shape found{kUnknown, kUnknown};
  for (const TensorSpec& spec : specs) {
    // The cell would report the shape of a step, which the user never passed.
    if (spec.shape.rank() != 3 && dynamic_cast<const StockCell*>(&cell) != nullptr) {
      fail<ShapeError>(op, "it takes [batch, time, features], but was given {}.", spec);
    }
    if (spec.shape.rank() < 2) {
      fail<ShapeError>(op, "it takes [batch, time, ...], but was given {}.", spec);
    }
    const Shape leading{spec.shape[0], spec.shape[1]};
    if (!leading.is_compatible_with(found)) {
      fail<ShapeError>(op, "its inputs must agree in [batch, time], but have {} and {}.", found,
                       leading);
    }
    found = {std::max(found[0], leading[0]), std::max(found[1], leading[1])};
  }
  return found;
}

/// As bool[time, batch].
Tensor time_major_mask(const Tensor& mask, const Shape& wanted, std::string_view op) {
  const bool has_unit_axis = mask.rank() == 3 && mask.shape()[2] == 1;
  const Tensor flat = has_unit_axis ? squeeze(mask, {2}) : mask;
  if (!flat.shape().is_compatible_with(wanted)) {
    fail<ShapeError>(op, "the mask is {}, but [batch, time] of the input is {}.", mask.spec(),
                     wanted);
  }
  return swap_batch_and_time(cast(flat, boolean));
}

/// `recur`, with a copy of `step` for each of `steps`.
Recurred unrolled(const SequenceStep& step, const Nest& initial, const Nest& inputs,
                  std::int64_t steps, bool reverse) {
  std::vector<Tensors> rows;
  for (const Tensor& input : inputs.flatten()) rows.push_back(unstack(input, 0, steps));
  Recurred last{initial};
  std::vector<Tensors> outputs;
  for (std::int64_t taken = 0; taken < steps; ++taken) {
    const std::int64_t t = reverse ? steps - 1 - taken : taken;
    std::size_t index = 0;
    last = step(last.state, inputs.map([&](const Tensor&) { return rows[index++][t]; }));
    const Tensors parts = last.outputs.flatten();
    outputs.resize(parts.size(), Tensors(steps));
    for (std::size_t i = 0; i < parts.size(); ++i) outputs[i][t] = parts[i];
  }
  std::size_t index = 0;
  return {last.state, last.outputs.map([&](const Tensor&) { return stack(outputs[index++]); })};
}

/// What the layer returns of the cell's time-major `outputs`.
Nest layer_output(Nest outputs, const Tensor& mask, const RNNOptions& options) {
  if (mask.defined() && options.zero_output_for_mask) {
    outputs = where_rows(mask, outputs, outputs.map([](const Tensor& y) { return zeros_like(y); }));
  } else if (mask.defined()) {
    // A loop of its own, because the shapes that it carries are known only after the cell's.
    const auto repeat_if_masked = [&](const Nest& before, const Nest& row) {
      const Nest shown = where_rows(row.at(1).tensor(), row.at(0), before);
      return Recurred{shown, options.return_sequences ? shown : Nest()};
    };
    const Nest blank = outputs.map([](const Tensor& y) { return zeros(row_dims(y), y.dtype()); });
    const Recurred shown = recur(repeat_if_masked, blank, Nest::list({outputs, mask}),
                                 {.reverse = options.go_backwards});
    if (!options.return_sequences) return shown.state;
    outputs = shown.outputs;
  }
  return outputs.map([&](const Tensor& y) {
    if (!options.return_sequences) return y[options.go_backwards ? 0 : -1];
    return swap_batch_and_time(options.go_backwards ? reverse(y, {0}) : y);
  });
}

}  // namespace

/// Holds what a stateful layer keeps between calls.
class RNN::KeptState : public Module {
 public:
  void create(const Tensors& first) {
    create_variables([&] {
      for (std::size_t i = 0; i < first.size(); ++i) {
        add(std::to_string(i), Variable(first[i], {.name = "state", .trainable = false}));
      }
    });
    is_created_ = true;
  }

 protected:
  bool is_part_of_parent() const override { return false; }
  bool awaits_variables() const override { return !is_created_; }

 private:
  bool is_created_ = false;
};

RNN::RNN(const Ref<Cell>& cell, RNNOptions options)
    : Layer(options), options_(std::move(options)), cell_(add("cell", cell)) {
  if (options_.stateful) kept_ = &add("states", KeptState());
}

Config RNN::config() const { return merged(Layer::config(), config_of(Options(cell_, options_))); }

void RNN::on_build(const InputSpecs& inputs) {
  const std::int64_t batch = batch_and_time(inputs.specs(), cell_, default_name())[0];
  if (options_.stateful && batch == kUnknown) {
    fail<ShapeError>(default_name(), "a stateful layer needs a known batch size, but was given {}.",
                     inputs.specs().front());
  }
  std::vector<TensorSpec> step_specs;
  for (const TensorSpec& spec : inputs.specs()) {
    Ints sizes = spec.shape.sizes();
    sizes.erase(sizes.begin() + 1);
    step_specs.push_back({sizes, spec.dtype});
  }
  build_wrapped(cell_, {inputs.structure(), std::move(step_specs)}, options_.dtype, default_name());
  if (kept_ != nullptr) kept_->create(cell_.initial_state(batch, cell_.dtype()).flatten());
}

Variables RNN::states() const {
  return kept_ != nullptr && built() ? kept_->variables() : Variables();
}

void RNN::reset_state() {
  const Variables kept = states();
  if (kept.empty()) return;
  const Tensors first = cell_.initial_state(kept.front().shape()[0], cell_.dtype()).flatten();
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i].assign(first[i]);
}

Nest RNN::first_state(const Dim& batch, const Nest& given) {
  const Variables kept = states();
  if (!kept.empty() && thread_state().replication.count > 1) {
    fail<StateError>(default_name(),
                     "a stateful layer cannot run on replicas. Pass `initial_state` instead.");
  }
  if (!kept.empty() && batch.is_known() && batch.value() != kept.front().shape()[0]) {
    fail<ShapeError>(default_name(),
                     "it is stateful, and keeps a state for a batch of {}, but was given {}. To "
                     "step at another size, pass `initial_state` to a layer that is not stateful.",
                     kept.front().shape()[0], batch.value());
  }
  if (!given.is_none()) return cell_.fit_state(given, batch);
  const Nest fresh = cell_.initial_state(batch, cell_.dtype());
  return kept.empty() ? fresh : fresh.with_tensors(Tensors(kept.begin(), kept.end()));
}

Nest RNN::call(const Nest& inputs, const CallArguments& arguments) {
  const std::string op = default_name();
  const SequenceArguments given = sequence_arguments(arguments, op);
  const Shape leading = batch_and_time(InputSpecs::of(inputs).specs(), cell_, op);
  if (options_.unroll && leading[1] < 1) {
    fail<ShapeError>(op, "`unroll` needs a known number of steps, but [batch, time] is {}.",
                     leading);
  }
  if (leading[1] == 0 && !options_.return_sequences) {
    fail<ShapeError>(op, "a sequence of no steps has no last output. [batch, time] is {}.",
                     leading);
  }
  const Tensor mask = given.mask.defined() ? time_major_mask(given.mask, leading, op) : Tensor();
  const Nest first = first_state(batch_size_of(inputs, op), given.initial_state);

  const SequenceStep step = [&](const Nest& state, const Nest& row) {
    LossScope added;
    const CellResult next = cell_(row.at(0), state);
    Tensor loss = added.total();
    if (!mask.defined()) return Recurred{next.state, Nest::list({next.output, loss})};
    const Tensor& is_real = row.at(1).tensor();
    if (loss.defined()) loss = where(reduce_any(is_real), loss, 0);
    return Recurred{where_rows(is_real, next.state, state), Nest::list({next.output, loss})};
  };
  const SequenceScope sequence(cell_);
  const Nest rows = Nest::list({inputs.map(swap_batch_and_time), mask});
  const Recurred all = options_.unroll
                           ? unrolled(step, first, rows, leading[1], options_.go_backwards)
                           : recur(step, first, rows, {.reverse = options_.go_backwards});

  const Variables kept = states();
  const Tensors last = all.state.flatten();
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i].assign(last[i]);

  if (const Nest& each = all.outputs.at(1); !each.is_none()) add_loss(reduce_sum(each.tensor()));

  Nest output = layer_output(all.outputs.at(0), mask, options_);
  if (options_.return_sequences) output = with_mask_on_each(output, given.mask);
  return sequence_result({output, all.state}, options_, arguments);
}

Nest RNN::compute_mask(const Nest& /*inputs*/, const Nest& mask) const {
  return options_.return_sequences ? first_mask(mask) : Tensor();
}

CellResult RNN::run(const Nest& sequences, const SequenceArguments& arguments) {
  return run_with_state(*this, sequences, arguments);
}

}  // namespace tideflow
