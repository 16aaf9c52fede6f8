#pragma once

#include <optional>
#include <string>

#include "tideflow/nn/layer.h"

namespace tideflow {

struct TimeDistributedOptions {
  Fields fields();

  Ref<Layer> layer{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// Applies one layer or model to each step of [batch, time, ...], and stacks the results along
/// time. Inputs and outputs may be nests. The layer gets its step of the mask, and the result is
/// masked at the steps that were masked throughout.
///
/// The steps run as one batch of batch * time rows, so the layer must treat rows apart. The stock
/// layers that do not, `BatchNormalization` in training and a stateful `RNN`, are found, and the
/// steps then run one after another.
class TimeDistributed : public Layer {
 public:
  using Options = TimeDistributedOptions;

  /// Throws ValueError if there is no layer.
  explicit TimeDistributed(const TimeDistributedOptions& options);

  Layer& layer() const { return layer_; }
  Config config() const override;
  bool takes_mask() const override { return true; }
  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;

 private:
  Nest call_on_step(const Nest& step, const CallArguments& arguments);
  Nest run_as_one_batch(const Nest& sequences, const CallArguments& arguments);
  Nest run_in_turn(const Nest& sequences, const CallArguments& arguments);

  Layer& layer_;
};

}  // namespace tideflow
