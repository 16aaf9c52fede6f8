#include "tideflow/nn/conv1d_cell.h"

#include "ops/gather_scatter.h"
#include "runtime/apply.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

constexpr std::string_view kConv1DCell = "Conv1DCell";

/// Each row of the batch has its own place in its own ring, so rows can be masked and reordered.
constexpr Addressing kRingSlots = {.axis = 1, .batch_dims = 1};

void require_one_sample(const TensorSpec& input) {
  if (input.shape.rank() == 2) return;
  fail<ShapeError>(kConv1DCell, "a step takes [batch, channels], but was given {}.", input);
}

void require_cached_channels(const TensorSpec& input, std::int64_t channels) {
  if (input.shape[-1] == channels || input.shape[-1] == kUnknown) return;
  fail<ShapeError>(kConv1DCell, "it was built for {} channels, but was given {}.", channels, input);
}

void require_ring(const Nest& state, const Shape& ring) {
  const Tensors parts = state.flatten();
  if (parts.size() == 2 && parts[0].shape().is_compatible_with(ring) &&
      parts[1].shape().is_compatible_with({ring[0]}) && parts[1].dtype() == int32) {
    return;
  }
  fail<ShapeError>(kConv1DCell,
                   "its state is a ring {} and an int32 place for each row, but it was given {}. "
                   "Start from its initial state.",
                   ring, to_string(state));
}

}  // namespace

Conv1DCell::Conv1DCell(const Ref<Conv1D>& layer, const LayerOptions& options)
    : Cell(options), layer_(add("layer", layer)) {
  const ConvOptions& given = layer_.options();
  const bool is_causal =
      std::holds_alternative<CausalPadding>(given.padding) || layer_.reach() == 0;
  if (is_causal && given.strides[0] == 1 && given.data_format == DataFormat::channels_last) return;
  fail<ValueError>(kConv1DCell,
                   "\"{}\" cannot run step by step. It needs causal padding, a stride of 1 and its "
                   "channels last.",
                   layer_.name());
}

void Conv1DCell::on_build(const InputSpecs& inputs) {
  const TensorSpec& sample = inputs.only();
  require_one_sample(sample);
  layer_.build_own_weights(TensorSpec{{sample.shape[0], kUnknown, sample.shape[1]}, sample.dtype});
}

Nest Conv1DCell::initial_state(const Dim& batch, DType /*dtype*/) {
  if (!layer_.built()) {
    fail<StateError>(kConv1DCell,
                     "the state depends on the channels that \"{}\" takes. Build or call it first.",
                     layer_.name());
  }
  return Tensors{zeros({batch, layer_.reach(), layer_.channels()}, layer_.dtype()),
                 zeros({batch}, int32)};
}

Config Conv1DCell::config() const {
  return merged(Cell::config(), Nest::dict({{"layer", to_option(layer_)}}));
}

Nest Conv1DCell::state_after(const Tensor& prompt) {
  SpatialAxes{kConv1DCell, 1}.channels_of(prompt.spec(), DataFormat::channels_last);
  layer_.build_own_weights(prompt.spec());
  require_cached_channels(prompt.spec(), layer_.channels());
  const Tensor padded = pad(cast(prompt, layer_.dtype()), {{0, 0}, {layer_.reach(), 0}, {0, 0}});
  const Dim batch = dim(prompt, 0);
  return Tensors{slice(padded, {0, dim(prompt, 1), 0}, {batch, layer_.reach(), layer_.channels()}),
                 zeros({batch}, int32)};
}

CellResult Conv1DCell::step(const Nest& inputs, const Nest& state, const CallArguments& arguments) {
  const Tensor& sample = only_input(inputs, arguments);
  require_one_sample(sample.spec());
  require_cached_channels(sample.spec(), layer_.channels());
  const std::int64_t reach = layer_.reach();
  require_ring(state, {sample.shape()[0], reach, layer_.channels()});
  const Tensor x = cast(sample, layer_.dtype());
  if (reach == 0) return {layer_.output_of(expand_dims(x, 1)), state};

  const Tensors parts = state.flatten();
  const Tensor& ring = parts[0];
  const Tensor& oldest = parts[1];
  const auto wrapped = [&](const Tensor& slot) { return where(slot < reach, slot, slot - reach); };
  const Tensor slots =
      wrapped(expand_dims(oldest, 1) + range(0, reach, layer_.options().dilation_rate[0], int32));
  const Tensor window = concat({gather_at(ring, slots, kRingSlots), expand_dims(x, 1)}, 1);
  const Tensors next{scatter_at(ring, oldest, x, kRingSlots, Combine::update), wrapped(oldest + 1)};
  return {layer_.output_of(window), state.with_tensors(next)};
}

}  // namespace tideflow
