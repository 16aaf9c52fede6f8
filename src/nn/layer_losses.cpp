// The losses that layers add: in their calls, and as penalties on weights and outputs.
#include <algorithm>

#include "distribute/batch_losses.h"
#include "nn/layer_state.h"
#include "nn/loss_scope.h"
#include "runtime/apply.h"
#include "runtime/tensor_impl.h"
#include "runtime/trace.h"
#include "tideflow/nn/layer.h"
#include "tideflow/ops/math.h"

namespace tideflow {
namespace {

std::vector<Ref<Layer>> layers_below(const Module& module) {
  std::vector<Ref<Layer>> layers;
  for (const Ref<Module>& part : module.submodules()) {
    if (auto* layer = dynamic_cast<Layer*>(part.get())) layers.emplace_back(*layer);
  }
  return layers;
}

bool is_usable_here(const Tensor& loss) {
  const Trace* trace = thread_state().destination.trace;
  return !loss.is_symbolic() || (trace != nullptr && trace->sees(loss));
}

}  // namespace

Layer::State::LastCall& Layer::State::last_call() {
  const std::size_t lane = thread_state().lane;
  if (last_calls.size() <= lane) last_calls.resize(lane + 1);
  return last_calls[lane];
}

void Layer::State::begin_call(std::uint64_t outermost_call) {
  const std::scoped_lock lock(losses_mutex);
  LastCall& call = last_call();
  if (std::exchange(call.began, outermost_call) != outermost_call) call.losses.clear();
}

void Layer::add_loss(const Tensor& loss) {
  if (!is_floating(loss.dtype())) {
    fail<DTypeError>("add_loss", "a loss must be floating-point, but is {}.", loss.spec());
  }
  if (LossScope::collect(loss)) return;
  const std::scoped_lock lock(state_->losses_mutex);
  state_->last_call().losses.emplace_back(next_id(), loss);
}

void Layer::set_activity_regularizer(Regularizer regularizer) {
  state_->activity_regularizer = std::move(regularizer);
  LayerAccess::note_change(*this);
}

void Layer::penalize_outputs(const Nest& outputs) {
  if (!state_->activity_regularizer) return;
  for (const Tensor& output : outputs.flatten()) {
    const Tensor penalty = state_->activity_regularizer(output);
    const Tensor batch = output.rank() > 0 ? dim(output, 0).tensor() : Tensor(1);
    add_loss(divide_no_nan(penalty, cast(batch, penalty.dtype())));
  }
}

Tensors Layer::losses() const {
  const std::vector<Ref<Layer>> below = layers_below(*this);
  std::vector<const Layer*> layers = {this};
  for (const Ref<Layer>& layer : below) layers.push_back(layer.get());

  Tensors losses;
  std::uint64_t began = 0;
  for (const Layer* layer : layers) {
    const std::scoped_lock lock(layer->state_->losses_mutex);
    const State::LastCall& call = layer->state_->last_call();
    if (layer == this) began = call.began;
    for (const auto& [added_at, loss] : call.losses) {
      // An older one is from a layer that the last call left out.
      if (added_at < began) continue;
      if (!is_usable_here(loss)) {
        fail<StateError>("losses",
                         "\"{}\" added a loss inside a compiled function, a loop or a branch, and "
                         "it has no value outside. Read `losses` in the same place, or return the "
                         "value and call `add_loss` afterwards.",
                         layer->name());
      }
      losses.push_back(loss);
    }
  }
  losses = distribute::added_losses_of_step(std::move(losses));
  for (const Layer* layer : layers) {
    for (const auto& [weight, regularizer] : layer->state_->regularized) {
      if (weight.trainable())
        losses.push_back(distribute::common_loss_of_step(regularizer(weight)));
    }
  }
  return losses;
}

void Layer::clear_losses() {
  std::vector<Ref<Layer>> layers = layers_below(*this);
  layers.emplace_back(*this);
  for (const Ref<Layer>& layer : layers) {
    const std::scoped_lock lock(layer->state_->losses_mutex);
    layer->state_->last_call().losses.clear();
  }
}

}  // namespace tideflow
