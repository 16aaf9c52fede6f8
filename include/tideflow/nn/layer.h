#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tideflow/nn/constraints.h"
#include "tideflow/nn/initializers.h"
#include "tideflow/nn/regularizers.h"
#include "tideflow/runtime/config.h"
#include "tideflow/runtime/module.h"
#include "tideflow/runtime/nest.h"

namespace tideflow {

/// What a layer is called with beside its inputs: `model(x, {.training = true})`.
struct CallArguments {
  /// If it is not given, a layer inherits it from the layer that calls it.
  std::optional<bool> training{};
  /// Tensors, static values or opaque host values. They reach only the layer that is called.
  std::vector<std::pair<std::string, Nest>> named{};

  /// Ask only where the answer matters: inside a model that `fit` cannot tell, asking warns.
  bool is_training() const;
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

/// The same description serves for what a layer returns.
using OutputSpecs = InputSpecs;

struct InputRule;

struct LayerOptions {
  /// For a layer that takes nothing else: see `StockLayer`.
  static Fields fields() { return {}; }

  std::string name{};
  /// If it is given, weights have it and floating-point inputs are cast to it. Otherwise the first
  /// floating-point input of the first call decides, and only a layer with weights casts.
  std::optional<DType> dtype{};
  bool trainable = true;
  /// Adds a loss for each output, divided by the size of its batch.
  Regularizer activity_regularizer{};
  /// Its outputs have no mask. Keras 3.16 trains recurrent layers so, and its files come back so.
  bool drops_mask = false;
};

struct WeightOptions {
  /// By default Glorot uniform for floats, and zeros for other dtypes.
  std::optional<Initializer> initializer{};
  /// Its penalty is among the layer's `losses` while the weight is trainable.
  Regularizer regularizer{};
  Constraint constraint{};
  /// By default the layer's.
  std::optional<DType> dtype{};
  bool trainable = true;
  Aggregation aggregation = Aggregation::first_replica;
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
  Layer() : Layer(LayerOptions{}) {}
  /// Throws DTypeError unless the dtype is floating-point.
  explicit Layer(const LayerOptions& options);
  Layer(Layer&& other) noexcept;
  ~Layer() override;

  /// Builds the layer if need be and runs `call`, both under a name scope of the layer's name. On
  /// tensors that come from an `Input` it runs nothing, and records the call for a `Network`.
  Nest operator()(const Nest& inputs, const CallArguments& arguments = {});
  /// Throws ValueError unless the layer returns one tensor.
  Tensor operator()(const Tensor& input, const CallArguments& arguments = {});
  Tensor operator()(const Variable& input, const CallArguments& arguments = {});

  /// Creates the weights now, unless they exist, and those of the layers inside that `on_build`
  /// leaves unbuilt, by tracing a call. Nothing is run.
  void build(const InputSpecs& inputs);
  /// The first half of that, which each call does: runs `on_build` unless it has run.
  void build_own_weights(const InputSpecs& inputs);
  bool built() const;
  /// Of the weights. It is float32 until it is known.
  DType dtype() const { return dtype_.value_or(float32); }

  /// What a call would return, found by tracing one. That builds the layer.
  OutputSpecs compute_output_spec(const InputSpecs& inputs, const CallArguments& arguments = {});
  /// Override it to tell a functional model the sizes that a trace leaves unknown.
  virtual std::optional<OutputSpecs> declared_outputs(const InputSpecs& /*inputs*/) {
    return std::nullopt;
  }
  /// Has each call check its inputs, one rule for each. See `input_rule.h`.
  void set_input_rules(const std::vector<InputRule>& rules);

  /// Of its first call on tensors that come from an `Input`, and of a functional or a sequential
  /// model its own. They throw StateError if there are none.
  Nest input() const;
  Nest output() const;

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

  /// For `call`: adds a term to what `fit` minimises.
  void add_loss(const Tensor& loss);
  /// What this layer and those inside added since the last outermost call began, and then the
  /// penalties on their trainable weights. Throws StateError for one from a trace that has ended.
  Tensors losses() const;
  /// Forgets what was added. Whoever traces a call does that afterwards.
  void clear_losses();
  void set_activity_regularizer(Regularizer regularizer);

  /// "name", "trainable" and "dtype", to which a subclass adds its own arguments.
  Config config() const override;
  /// A new, unbuilt layer from the same arguments; layers among them are cloned too. For a class
  /// of your own it throws StateError unless you override it.
  virtual Ref<Layer> clone() const;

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
  void set_drops_mask(bool drops) { drops_mask_ = drops; }

 protected:
  /// Takes the members of `LayerOptions` that another options struct has.
  template <class Options>
    requires(!std::derived_from<Options, Module>) && requires { &Options::dtype; }
  explicit Layer(const Options& options) : Layer(LayerOptions{options.name, options.dtype}) {
    if constexpr (requires { options.trainable; }) {
      if (!options.trainable) set_trainable(false);
    }
    if constexpr (requires { options.activity_regularizer; }) {
      set_activity_regularizer(options.activity_regularizer);
    }
  }

  /// Creates the weights. It runs once, eagerly, even during a trace.
  virtual void on_build(const InputSpecs& /*inputs*/) {}
  /// The computation. `arguments.training` is set if any enclosing call set it.
  virtual Nest call(const Nest& inputs, const CallArguments& arguments) = 0;

  bool awaits_variables() const override { return !built(); }
  /// For a layer that gains parts after it was built.
  void mark_unbuilt();

  /// For layers that take one tensor and no named arguments. Throws ValueError for anything else.
  const Tensor& only_input(const Nest& inputs, const CallArguments& arguments) const;
  /// Throws ValueError if there are named arguments.
  void reject_named(const CallArguments& arguments) const;

 private:
  struct State;
  friend struct LayerAccess;

  Nest cast_inputs(const Nest& inputs) const;
  void build_in_scope(const InputSpecs& inputs);
  static Nest mask_for(const Nest& inputs, const CallArguments& arguments);
  Nest mask_outputs(const Nest& outputs, const Nest& inputs, const Nest& mask) const;
  void penalize_outputs(const Nest& outputs);

  std::optional<DType> dtype_;
  bool casts_inputs_ = false;
  bool supports_masking_ = false;
  bool drops_mask_ = false;
  std::unique_ptr<State> state_;
};

/// `layer.clone()`, as its own class.
template <std::derived_from<Layer> T>
Ref<T> clone_of(const T& layer) {
  return dynamic_cast<T&>(*layer.clone());
}

/// A stock layer from its class's name and its `config()`. Layers inside may be given as objects or
/// as `ClassConfig`s. Throws ValueError for another class or for an argument that it does not take.
Ref<Layer> make_layer(const ClassConfig& wanted);

}  // namespace tideflow
