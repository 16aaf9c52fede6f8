#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <vector>

#include "tideflow/train/model.h"

namespace tideflow {

/// Calls its layers one after another. Their keys are "layers/0", "layers/1" and so on.
///
///     tf::Sequential model{tf::Dense({.units = 64, .activation = tf::relu}),
///                          tf::Dense({.units = 10})};
///
/// If it begins with an `InputLayer`, or with a model that has one input, each layer is built as it
/// is added, and inputs are checked as a functional model's are.
class Sequential : public Model {
 public:
  Sequential() = default;
  Sequential(std::initializer_list<Ref<Layer>> layers) : Sequential(layers, {}) {}
  Sequential(const std::vector<Ref<Layer>>& layers, const LayerOptions& options);

  /// Appends a layer: a temporary moves in, and a `Ref` is shared. So is a local layer, which must
  /// be declared before the model. One that has no name is named after its kind and its turn in
  /// this model: "dense", "dense_1". If the layer does not fit, it throws ValueError and the model
  /// stays as it was.
  void add(const Ref<Layer>& layer);
  /// Removes the last layer. Throws StateError if there is none.
  Ref<Layer> pop();
  /// Without the `InputLayer`.
  std::vector<Ref<Layer>> layers() const override;
  /// The one that was given, or one like the first input. Null if neither is known.
  Ref<InputLayer> input_layer() const;

  /// The halves of `add` and `pop`: two that change the list, and one that builds what it can.
  void append(const Ref<Layer>& layer);
  Ref<Layer> remove_last();
  void rebuild();

  Config config() const override;
  /// A "mask" that is given replaces that of the inputs.
  bool takes_mask() const override { return true; }
  std::shared_ptr<const Wiring> wiring() const override;

 protected:
  void on_build(const InputSpecs& inputs) override;
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  bool awaits_variables() const override { return false; }

 private:
  Ref<InputLayer> given_input_;
  /// What it was built for, if no input was given.
  std::optional<InputSpecs> seen_inputs_;
  /// Of the first `wired_count_` layers. Without a given input it is made only on request, since a
  /// layer may work only on data.
  mutable std::shared_ptr<const Wiring> layer_wiring_;
  mutable std::size_t wired_count_ = 0;
};

}  // namespace tideflow
