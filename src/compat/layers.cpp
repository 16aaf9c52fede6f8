#include "tideflow/compat/layers.h"

#include "compat/graph_state.h"
#include "nn/weight_source.h"
#include "runtime/apply.h"
#include "tideflow/compat/operations.h"
#include "tideflow/control/branches.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/ops/statistics.h"
#include "tideflow/ops/variables.h"

namespace tideflow::v1::layers {
namespace {

/// Nothing if it is only known when the graph runs.
std::optional<bool> known_flag(const Tensor& flag) {
  if (flag.is_symbolic()) return std::nullopt;
  return flag.item<bool>();
}

/// The moving statistics take the batch's where `training` holds.
void add_statistics_update(const Variable& moving, const Tensor& batch, const Tensor& training,
                           double momentum) {
  const Tensor change = where(training, (moving - batch) * (1 - momentum), 0);
  const Operation update =
      effects_of([&] { tideflow::assign_sub(moving, change); }, "AssignMovingAvg");
  // Inside a loop or a branch it runs in its place.
  if (is_building_graph()) get_default_graph().add_to_collection(keys::kUpdateOps, update);
}

Tensor normalize_batch(const Tensor& x, const Tensor& training,
                       const BatchNormalizationOptions& options) {
  const int axis = normalize_axis(options.axis, x.rank());
  const auto weight = [&](const char* name, const Initializer& initializer, bool trainable,
                          const Regularizer& regularizer = {}) {
    return get_variable(name, {.shape = Shape{x.shape()[axis]},
                               .dtype = x.dtype(),
                               .initializer = initializer,
                               .regularizer = regularizer,
                               .trainable = trainable && options.trainable});
  };
  const Tensor gamma =
      options.scale ? weight("gamma", options.gamma_initializer, true, options.gamma_regularizer)
                    : Tensor(1);
  const Tensor beta = options.center
                          ? weight("beta", options.beta_initializer, true, options.beta_regularizer)
                          : Tensor(0);
  const Variable moving_mean = weight("moving_mean", options.moving_mean_initializer, false);
  const Variable moving_variance =
      weight("moving_variance", options.moving_variance_initializer, false);

  const Tensor last = move_axis(x, axis, -1);
  Moments used{moving_mean, moving_variance};
  if (known_flag(training) != false) {
    Ints others;
    while (std::ssize(others) < x.rank() - 1) others.push_back(std::ssize(others));
    const Moments batch = moments(last, others);
    used = {where(training, batch.mean, used.mean), where(training, batch.variance, used.variance)};
    Tensor variance = batch.variance;
    if (options.fused && x.rank() >= 4) {
      const Tensor count = cast(floordiv(size(x), x.shape()[axis]), x.dtype());
      variance *= count / maximum(count - 1, 1);
    }
    if (options.trainable) {
      add_statistics_update(moving_mean, batch.mean, training, options.momentum);
      add_statistics_update(moving_variance, variance, training, options.momentum);
    }
  }
  const Tensor scale = rsqrt(used.variance + options.epsilon) * gamma;
  return move_axis(last * scale + (beta - used.mean * scale), -1, axis);
}

}  // namespace

Tensor call_in(Template& scope, Layer& layer, const Tensor& inputs,
               const std::source_location& caller) {
  const ImplicitGraph implicit(if_symbolic(inputs));
  const MadeAt made_at(caller);
  OpenGraph* graph = OpenGraph::around();
  const auto from_scope = [&](const std::string& name, const TensorSpec& spec,
                              const WeightOptions& weight) {
    // A layer builds eagerly.
    const GraphEntry back(graph != nullptr ? graph->shared_from_this() : nullptr);
    return get_variable(name, {.shape = spec.shape,
                               .dtype = spec.dtype,
                               .initializer = weight.initializer,
                               .regularizer = weight.regularizer,
                               .trainable = weight.trainable && layer.trainable()});
  };
  Tensor outputs;
  scope([&] {
    const Override sourced(weight_source(), WeightSource(from_scope));
    outputs = apart_from({inputs}, layer(inputs));
  });
  if (!is_building_graph()) return outputs;
  for (const Tensor& loss : layer.losses()) {
    get_default_graph().add_to_collection(keys::kRegularizationLosses, loss);
  }
  return outputs;
}

Tensor dense(const Tensor& inputs, const DenseOptions& options, const Naming& naming,
             const std::source_location& caller) {
  Template scope = naming.scope("dense");
  Dense layer(options);
  return call_in(scope, layer, inputs, caller);
}

Tensor dropout(const Tensor& inputs, const Tensor& rate, const Tensor& training,
               const DropoutOptions& options, const RandomSource& source) {
  const ImplicitGraph implicit(Tensors{inputs, rate, training});
  if (known_flag(training) == false) return inputs;
  const auto drop = [options, source](const Tensors& in) {
    return Tensors{cond(
        in[2], [&] { return tideflow::dropout(in[0], in[1], options, source); },
        [&] { return in[0]; })};
  };
  return for_any_rank(drop, {inputs, rate.adapted_to(inputs.dtype()), training})[0];
}

Tensor batch_normalization(const Tensor& inputs, const Tensor& training,
                           const BatchNormalizationOptions& options, const Naming& naming,
                           const std::source_location& caller) {
  const MadeAt made_at(caller);
  Template scope = naming.scope("batch_normalization");
  return batch_normalization(scope, inputs, training, options);
}

Tensor batch_normalization(Template& scope, const Tensor& inputs, const Tensor& training,
                           const BatchNormalizationOptions& options) {
  const ImplicitGraph implicit(if_symbolic(inputs));
  Tensor outputs;
  scope([&] { outputs = normalize_batch(inputs, training, options); });
  return outputs;
}

}  // namespace tideflow::v1::layers
