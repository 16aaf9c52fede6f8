// How masks pass through a layer's call.
#include <algorithm>

#include "nn/layer_state.h"
#include "runtime/apply.h"
#include "runtime/thread_state.h"
#include "tideflow/nn/layer.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

bool is_masked(const Tensor& x) { return mask_of(x).defined(); }

}  // namespace

Nest Layer::mask_for(const Nest& inputs, const CallArguments& arguments) {
  const Nest* given = arguments.find("mask");
  if (given != nullptr && !given->is_none()) return *given;
  return masks_of(inputs);
}

Nest Layer::compute_mask(const Nest& /*inputs*/, const Nest& mask) const {
  return supports_masking() ? mask : Nest();
}

Nest Layer::mask_outputs(const Nest& outputs, const Nest& inputs, const Nest& mask) const {
  if (drops_mask_) return outputs.map([](const Tensor& x) { return with_mask(x, {}); });
  const Tensors tensors = outputs.flatten();
  if (std::all_of(tensors.begin(), tensors.end(), is_masked)) return outputs;
  const Nest masks = compute_mask(inputs, mask);
  if (!masks.is_none()) return with_masks(with_masks(outputs, masks), masks_of(outputs));
  // Inner layers see the mask for themselves.
  const bool is_lost = !mask.is_none() && !takes_mask() && !supports_masking();
  if (is_lost && !thread_state().tries_masks && submodules().empty() &&
      !state_->has_warned.exchange(true)) {
    warn(
        fmt::format("The layer \"{}\" does not support masking, so it drops its input's mask and "
                    "later layers will treat padding as data.",
                    name()));
  }
  return outputs;
}

}  // namespace tideflow
