#pragma once

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tideflow/nn/initializers.h"
#include "tideflow/runtime/module.h"
#include "tideflow/runtime/nest.h"

namespace tideflow {

/// What a layer is called with beside its inputs: `model(x, {.training = true})`.
struct CallArguments {
  /// If it is not given, a layer inherits it from the layer that calls it.
  std::optional<bool> training{};
  /// Tensors, static values or opaque host values. They reach only the layer that is called.
  std::vector<std::pair<std::string, Nest>> named{};

  bool is_training() const { return training.value_or(false); }
  /// Null if there is no such argument.
  const Nest* find(std::string_view name) const;
};

/// What a layer knows of its inputs when it builds. Sizes may be `kUnknown`.
class InputSpecs {
 public:
  InputSpecs(TensorSpec spec) : InputSpecs(Tensor(0), {std::move(spec)}) {}
  /// One float32 input: `model.build({tf::kUnknown, 784})`.
  InputSpecs(std::initializer_list<std::int64_t> shape) : InputSpecs(TensorSpec{shape}) {}
  /// One spec for each tensor of `structure`, in flattened order. Throws ValueError otherwise.
  InputSpecs(const Nest& structure, std::vector<TensorSpec> specs);
  static InputSpecs of(const Nest& inputs);

  const std::vector<TensorSpec>& specs() const { return specs_; }
  /// The lists and dicts that the inputs came in. Its tensors are mere placeholders.
  const Nest& structure() const { return structure_; }
  /// Throws ValueError unless the input is a single tensor.
  const TensorSpec& only() const;

 private:
  Nest structure_;
  std::vector<TensorSpec> specs_;
};

struct LayerOptions {
  std::string name{};
  /// If it is given, weights have it and floating-point inputs are cast to it. Otherwise the first
  /// floating-point input of the first call decides, and only a layer with weights casts.
  std::optional<DType> dtype{};
  bool trainable = true;
};

struct WeightOptions {
  /// By default Glorot uniform for floats, and zeros for other dtypes.
  std::optional<Initializer> initializer{};
  /// By default the layer's.
  std::optional<DType> dtype{};
  bool trainable = true;
};

/// A module that maps inputs to outputs, and creates its weights when it first sees its inputs.
///
///     struct Classifier : tf::Layer {
///       tf::Dense& hidden = add("hidden", tf::Dense({.units = 64, .activation = tf::relu}));
///       tf::Dense& head = add("head", tf::Dense({.units = 10}));
///
///       tf::Nest call(const tf::Nest& x, const tf::CallArguments&) override {
///         return head(hidden(x));
///       }
///     };
class Layer : public Module {
 public:
  Layer() = default;
  /// Throws DTypeError unless the dtype is floating-point.
  explicit Layer(const LayerOptions& options);

  /// Builds the layer if need be and runs `call`, both under a name scope of the layer's name.
  Nest operator()(const Nest& inputs, const CallArguments& arguments = {});
  /// Throws ValueError unless the layer returns one tensor.
  Tensor operator()(const Tensor& input, const CallArguments& arguments = {});
  Tensor operator()(const Variable& input, const CallArguments& arguments = {});

  /// Creates the weights now, unless they exist, and those of the layers inside that `on_build`
  /// leaves unbuilt, by tracing a call. Nothing is run.
  void build(const InputSpecs& inputs);
  /// The first half of that, which each call does: runs `on_build` unless it has run.
  void build_own_weights(const InputSpecs& inputs);
  bool built() const { return building_->is_done; }
  /// Of the weights. It is float32 until it is known.
  DType dtype() const { return dtype_.value_or(float32); }

  /// Creates a variable and adds it under `name`. Throws ShapeError if a size is unknown.
  Variable add_weight(std::string name, const Shape& shape, const WeightOptions& options = {});

  /// Keras's names for the variables.
  Variables weights() const { return variables(); }
  Variables trainable_weights() const { return trainable_variables(); }
  Variables non_trainable_weights() const { return non_trainable_variables(); }
  Tensors get_weights() const;
  /// Takes values in the order of `weights()`, converting between float32 and float64. Throws
  /// ValueError, and changes nothing, unless all fit.
  void set_weights(const Tensors& values);
  /// The number of elements in `weights()`. Throws StateError if the layer is not built.
  std::int64_t count_params() const;

  /// Whether `call` takes the argument "mask". Unless the caller gives one, that is the `mask_of`
  /// each input, in the inputs' structure. It is left out if no input has a mask.
  virtual bool takes_mask() const { return false; }
  /// The masks of the outputs, in their order, given that of the inputs; None stands for no mask.
  /// An output that has a mask already keeps it. By default `mask` if `supports_masking()`.
  virtual Nest compute_mask(const Nest& inputs, const Nest& mask) const;
  /// Set it for a layer that leaves each position in its place. A layer that drops a mask without
  /// taking it warns once.
  virtual bool supports_masking() const { return supports_masking_; }
  void set_supports_masking(bool supports) { supports_masking_ = supports; }

 protected:
  /// Creates the weights. It runs once, eagerly, even during a trace.
  virtual void on_build(const InputSpecs& /*inputs*/) {}
  /// The computation. `arguments.training` is set if any enclosing call set it.
  virtual Nest call(const Nest& inputs, const CallArguments& arguments) = 0;

  std::string default_name() const override { return "layer"; }
  bool awaits_variables() const override { return !built(); }
  /// For a layer that gains parts after it was built.
  void mark_unbuilt() { building_->is_done = false; }

  /// For layers that take one tensor and no named arguments. Throws ValueError for anything else.
  const Tensor& only_input(const Nest& inputs, const CallArguments& arguments) const;
  /// Throws ValueError if there are named arguments.
  void reject_named(const CallArguments& arguments) const;

 private:
  /// Several threads may make the first call at once. Kept apart so that a layer can still move.
  struct Building {
    std::recursive_mutex mutex;
    std::atomic<bool> is_done = false;
    std::atomic<bool> has_warned = false;
  };

  Nest cast_inputs(const Nest& inputs) const;
  void build_in_scope(const InputSpecs& inputs);
  static Nest mask_for(const Nest& inputs, const CallArguments& arguments);
  Nest mask_outputs(const Nest& outputs, const Nest& inputs, const Nest& mask) const;

  std::optional<DType> dtype_;
  bool casts_inputs_ = false;
  bool supports_masking_ = false;
  std::unique_ptr<Building> building_ = std::make_unique<Building>();
};

}  // namespace tideflow
