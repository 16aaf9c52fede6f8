#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/nn/input.h"
#include "tideflow/nn/layer.h"

namespace tideflow {

struct Wiring;

struct SummaryOptions {
  /// In characters. By default the table is as wide as its text needs.
  std::optional<std::int64_t> line_length{};
  /// Where each column ends, as a share of the line. It does not count "Trainable".
  std::vector<double> positions{};
  /// Also lists the layers of the models inside.
  bool expand_nested = false;
  bool show_trainable = false;
  /// Empty, or the names of the first and the last layer to list.
  std::vector<std::string> layer_range{};
};

/// A layer that is made of layers: either a subclass that defines `call`, or a functional model,
/// which repeats the calls that led from `Input`s to its outputs. `Model` adds training.
///
///     const tf::Tensor x = tf::Input({784});
///     const tf::Tensor hidden = x >> tf::Dense({.units = 784, .activation = tf::relu});
///     tf::Network network(x, (x + hidden) >> tf::Dense({.units = 10}));
///
/// A functional model takes its inputs in their own structure, as a list, or as a dict by their
/// names. It casts each to the dtype of its `Input`, and adds or drops a last axis of size 1.
class Network : public Layer {
 public:
  Network() : Network(LayerOptions{}) {}
  explicit Network(const LayerOptions& options);
  /// Both are symbolic tensors, or lists and dicts of them. The keys of the layers are "layers/0",
  /// "layers/1" and so on. Throws ValueError if an output needs an input that is not listed, or if
  /// two layers were given one name.
  Network(const Nest& inputs, const Nest& outputs, const LayerOptions& options = {});

  /// Whether it was made from inputs and outputs.
  bool is_functional() const { return wiring_ != nullptr; }

  /// Those that it holds itself. A functional model lists its `InputLayer`s too, and puts first
  /// what is furthest from the outputs, as Keras does.
  virtual std::vector<Ref<Layer>> layers() const;
  /// Throws ValueError if there is none. A negative index counts from the end.
  Layer& get_layer(std::string_view name) const;
  Layer& get_layer(std::int64_t index) const;

  /// The tensors of `input()`, those of a dict in the order of their keys, and of `output()`.
  /// They throw StateError unless it is functional, or a `Sequential` that knows its input.
  Tensors inputs() const;
  Tensors outputs() const;
  /// The name of the layer behind each of those. Empty unless it is functional.
  virtual std::vector<std::string> input_names() const;
  virtual std::vector<std::string> output_names() const;

  /// A table of the layers, with their output shapes, parameter counts and connections.
  std::string summary(const SummaryOptions& options = {}) const;

  /// For a functional model, its layers and their calls in Keras 3's form.
  Config config() const override;
  Ref<Layer> clone() const override;
  /// A "mask" that is given to a functional model replaces that of the inputs.
  bool takes_mask() const override { return is_functional(); }

  /// The graph of calls, for the library's own use. Null if there is none.
  virtual std::shared_ptr<const Wiring> wiring() const { return wiring_; }
  /// What the constructor does with `inputs` and `outputs`, for a subclass that makes them itself.
  /// Throws StateError the second time.
  void connect(const Nest& inputs, const Nest& outputs);

 protected:
  /// Throws StateError unless it is functional.
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
  std::string default_name() const override;
  /// `inputs` under the argument "mask", if there is one. Throws ValueError for any other.
  Nest masked_inputs(const Nest& inputs, const CallArguments& arguments) const;

 private:
  std::shared_ptr<const Wiring> wiring_;
};

}  // namespace tideflow
