#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "tideflow/nn/layer.h"

namespace tideflow {

/// Calls its layers one after another. Their keys are "layers/0", "layers/1" and so on.
///
///     tf::Sequential model{tf::Dense({.units = 64, .activation = tf::relu}),
///                          tf::Dense({.units = 10})};
class Sequential : public Layer {
 public:
  Sequential() = default;
  Sequential(std::initializer_list<Ref<Layer>> layers) : Sequential(layers, {}) {}
  Sequential(const std::vector<Ref<Layer>>& layers, const LayerOptions& options);

  /// Appends a layer: a temporary moves in, and any other is shared. One that has no name is named
  /// after its kind and its turn in this model: "dense", "dense_1".
  void add(const Ref<Layer>& layer);
  std::vector<Ref<Layer>> layers() const;

  /// A "mask" that is given replaces that of the inputs.
  bool takes_mask() const override { return true; }

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override { return "sequential"; }
  bool awaits_variables() const override { return false; }
};

}  // namespace tideflow
