#include "tideflow/nn/time_distributed.h"

#include <algorithm>

#include "nn/named_arguments.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "tideflow/control/loops.h"
#include "tideflow/nn/batch_normalization.h"
#include "tideflow/nn/rnn.h"
#include "tideflow/ops/indexing.h"
#include "tideflow/ops/reductions.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

constexpr std::string_view kTimeDistributed = "TimeDistributed";

const Ref<Layer>& layer_to_distribute(const TimeDistributedOptions& options) {
  if (!options.layer) fail<ValueError>(kTimeDistributed, "it needs a layer.");
  return options.layer;
}

bool needs_steps_in_turn(const Module& wrapper, bool training) {
  const std::vector<Ref<Module>> parts = wrapper.submodules();
  return std::any_of(parts.begin(), parts.end(), [&](const Ref<Module>& part) {
    if (const auto* rnn = dynamic_cast<const RNN*>(part.get())) return rnn->options().stateful;
    return training && thread_state().assumes_trainable.value_or(part->trainable()) &&
           dynamic_cast<const BatchNormalization*>(part.get()) != nullptr;
  });
}

void require_batch_and_time(const Nest& inputs, const Nest& mask) {
  const Tensors tensors = inputs.flatten();
  const auto lacks_features = [](const Tensor& x) { return x.rank() < 3; };
  if (tensors.empty() || std::any_of(tensors.begin(), tensors.end(), lacks_features)) {
    fail<ShapeError>(kTimeDistributed,
                     "it takes [batch, time, ...] with at least 3 axes, but was given {}.",
                     to_string(inputs));
  }
  const Shape steps = {tensors.front().shape()[0], tensors.front().shape()[1]};
  for (const Tensor& x : Nest::list({inputs, mask}).flatten()) {
    if (x.rank() >= 2 && steps.is_compatible_with({x.shape()[0], x.shape()[1]})) continue;
    fail<ShapeError>(kTimeDistributed,
                     "every input and mask must start with [batch, time] = {}, but one is {}.",
                     steps, x.spec());
  }
}

/// `x`, with `leading` in place of its first `count` sizes.
Tensor with_leading_sizes(const Tensor& x, int count, Dims leading) {
  const Dims sizes = dims(x);
  leading.insert(leading.end(), sizes.begin() + std::min(count, x.rank()), sizes.end());
  return reshape(x, leading);
}

}  // namespace

Fields TimeDistributedOptions::fields() { return {required("layer", layer)}; }

TimeDistributed::TimeDistributed(const TimeDistributedOptions& options)
    : Layer(options), layer_(add("layer", layer_to_distribute(options))) {}

Config TimeDistributed::config() const {
  return merged(Layer::config(), config_of(TimeDistributedOptions{.layer = layer_}));
}

Nest TimeDistributed::compute_mask(const Nest& /*inputs*/, const Nest& mask) const {
  const Tensors masks = mask.flatten();
  if (masks.empty()) return {};
  Tensor steps = masks.front();
  while (steps.rank() > 2) steps = reduce_any(steps, -1);
  return steps;
}

Nest TimeDistributed::call(const Nest& inputs, const CallArguments& arguments) {
  CallArguments others = arguments;
  const Nest mask = take_argument(others, "mask");
  reject_named(others);
  require_batch_and_time(inputs, mask);
  // Any other layer would only warn that it drops the mask.
  const bool passes_mask = layer_.takes_mask() || !layer_.submodules().empty();
  const Nest sequences = Nest::list({inputs, passes_mask ? mask : Nest()});
  return needs_steps_in_turn(*this, others.training == true) ? run_in_turn(sequences, others)
                                                             : run_as_one_batch(sequences, others);
}

Nest TimeDistributed::call_on_step(const Nest& step, const CallArguments& arguments) {
  return layer_(with_masks(step.at(0), step.at(1)), arguments);
}

Nest TimeDistributed::run_as_one_batch(const Nest& sequences, const CallArguments& arguments) {
  const Tensor first = sequences.flatten().front();
  const Dims steps = {dim(first, 0), dim(first, 1)};
  const Nest rows = sequences.map(
      [&](const Tensor& x) { return with_leading_sizes(x, 2, {element_count(steps)}); });
  return call_on_step(rows, arguments).map([&](const Tensor& y) {
    return with_leading_sizes(y, 1, steps);
  });
}

Nest TimeDistributed::run_in_turn(const Nest& sequences, const CallArguments& arguments) {
  const auto swap_time = [](const Tensor& x) { return move_axis(x, 1, 0); };
  const auto run = [&](const Nest& step) { return call_on_step(step, arguments); };
  const Nest steps = sequences.map(swap_time);
  const std::int64_t length = steps.flatten().front().shape()[0];
  if (length == kUnknown || length == 0) return map_fn(run, steps).map(swap_time);

  // Unrolled, because a loss that the layer adds could not leave a loop.
  Nest outputs;
  std::vector<Tensors> columns;
  for (std::int64_t t = 0; t < length; ++t) {
    outputs = run(steps.map([&](const Tensor& x) { return x[t]; }));
    const Tensors parts = outputs.flatten();
    columns.resize(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) columns[i].push_back(parts[i]);
  }
  auto column = columns.begin();
  return outputs.map([&](const Tensor&) { return stack(*column++, 1); });
}

}  // namespace tideflow
