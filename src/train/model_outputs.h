#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tideflow/runtime/nest.h"

namespace tideflow {

/// A model's outputs as a list, with which losses, metrics, targets and weights are matched.
class ModelOutputs {
 public:
  struct Output {
    Tensor value;
    /// Its key in a dict, or else the name of its layer. It may be empty.
    std::string name;
    std::string layer_name;
  };

  /// `layer_names` follow `y_pred.flatten()`, or are empty. As in Keras, the list has the entries
  /// of a dict in the order of their keys.
  ModelOutputs(const Nest& y_pred, const std::vector<std::string>& layer_names);

  std::size_t size() const { return outputs_.size(); }
  const Output& operator[](std::size_t index) const { return outputs_[index]; }
  /// For messages: `the output "price"`.
  std::string describe(std::size_t index) const;

  /// The part of `given` for each output, or None. `given` has the structure of the outputs, or
  /// lists them in order, or names some; a leaf stands for all below it. Throws ValueError, naming
  /// `argument`, for anything else.
  std::vector<Nest> match(const Nest& given, std::string_view argument) const;
  /// The same for targets, of which each output that is `wanted` must have one of its own. A list
  /// may leave out the other outputs, and a dict may hold more.
  Tensors targets(const Nest& y_true, const std::vector<bool>& wanted) const;
  /// The same for sample weights. An output that has none gets an undefined tensor.
  Tensors weights(const Nest& sample_weight) const;

 private:
  void list(const Nest& node, const std::string& path, bool is_named,
            const std::vector<std::string>& layer_names, std::size_t first);
  std::vector<Nest> match_names(const Nest& given) const;
  bool has_name(const std::string& name) const;
  std::string names() const;

  Nest structure_;
  std::vector<Output> outputs_;
};

}  // namespace tideflow
