#include "seq2seq/stepper.h"

#include "nn/masking.h"
#include "runtime/apply.h"
#include "runtime/nest_items.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/seq2seq/attention_wrapper.h"

namespace tideflow::seq2seq {
namespace {

/// `state`, with `edit` applied to the state of each attention wrapper in it, inner ones first.
Nest edit_wrappers(const Nest& state, const std::function<void(AttentionWrapperState&)>& edit) {
  if (AttentionWrapperState::matches(state)) {
    AttentionWrapperState wrapper = AttentionWrapperState::from_nest(state);
    wrapper.cell_state = edit_wrappers(wrapper.cell_state, edit);
    edit(wrapper);
    return wrapper.to_nest();
  }
  if (state.items().empty()) return state;
  std::vector<Nest> items;
  for (const Nest& item : state.items()) items.push_back(edit_wrappers(item, edit));
  return with_items(state, std::move(items));
}

Ref<Cell> required(const Ref<Cell>& cell) {
  if (!cell) fail<ValueError>(kDecode, "the decoder needs a cell.");
  return cell;
}

}  // namespace

Stepper::Stepper(const Ref<Cell>& cell, Ref<Layer> output_layer, const DecodeOptions& options)
    : cell_(required(cell)),
      output_layer_(std::move(output_layer)),
      training_(thread_state().training,
                options.training ? options.training : thread_state().training),
      sequence_(*cell_) {}

DType Stepper::dtype_for(const Nest& inputs) const {
  for (const Tensor& input : inputs.flatten()) {
    if (is_floating(input.dtype())) return input.dtype();
  }
  return cell_->dtype();
}

Nest Stepper::start(const Nest& given, const Dim& batch, DType dtype) {
  const Nest state =
      given.is_none() ? cell_->initial_state(batch, dtype) : cell_->fit_state(given, batch);
  edit_wrappers(state, [&](const AttentionWrapperState& wrapper) {
    memories_.push_back(wrapper.attention_memory);
  });
  return carried(state);
}

Stepper::Step Stepper::step(const Nest& inputs, const Nest& state) const {
  const CellResult result = (*cell_)(inputs, state);
  const Nest logits = output_layer_ ? (*output_layer_)(result.output) : result.output;
  if (logits.kind() != Nest::Kind::tensor) {
    fail<ValueError>(kDecode,
                     "a step must give one tensor, but gave {}. Add an output layer that picks it.",
                     to_string(logits));
  }
  return {logits.tensor(), result.state};
}

Nest Stepper::whole(const Nest& carried) const {
  std::size_t next = 0;
  return edit_wrappers(carried, [&](AttentionWrapperState& wrapper) {
    wrapper.attention_memory = memories_.at(next++);
  });
}

Nest Stepper::carried(const Nest& whole) {
  return edit_wrappers(whole,
                       [](AttentionWrapperState& wrapper) { wrapper.attention_memory = {}; });
}

Nest alignments_in(const Nest& state) {
  Tensors found;
  edit_wrappers(state,
                [&](const AttentionWrapperState& wrapper) { found.push_back(wrapper.alignments); });
  if (found.empty()) return {};
  return found.size() == 1 ? Nest(found.front()) : Nest(found);
}

std::optional<Dim> step_limit(const DecodeOptions& options) {
  const std::optional<Dim>& limit = options.maximum_iterations;
  if (limit && limit->is_known() && limit->value() < 0) {
    fail<ValueError>(kDecode, "maximum_iterations is negative: {}.", limit->value());
  }
  return limit;
}

Tensor padded_after(const Tensor& x, const Tensor& lengths, const Tensor& padding) {
  const Tensor is_real = move_axis(sequence_mask(lengths, dim(x, 0)), -1, 0);
  return where(with_trailing_axes(is_real, x.rank()), x, cast(padding, x.dtype()));
}

Tensor laid_out(const Tensor& x, const DecodeOptions& options) {
  return options.output_time_major ? x : move_axis(x, 0, 1);
}

}  // namespace tideflow::seq2seq
