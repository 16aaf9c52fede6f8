// The C++ side of modules and layers that were made in Python.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "bindings.h"
#include "tideflow/core/error.h"
#include "tideflow/nn/layer.h"
#include "tideflow/runtime/module.h"

namespace tideflow::python {

/// The object of a module. One that C++ made is handed to Python now.
nb::object module_to_python(Module& module);

/// Null if the module has not been handed to Python.
inline nb::handle existing_object(const Module& module) {
  return static_cast<PyObject*>(module.host_object());
}

/// Gives a module that was just constructed in `self` to Python, which nanobind would do only once
/// `__init__` has returned.
void finish_construction(nb::handle self);

/// `added`, and then the variables and modules in the attributes of the module's object.
std::vector<Member> with_attributes(const Module& module, std::vector<Member> added);
std::string python_class_name(const Module& module);

/// Without those in Python's attributes.
std::vector<Member> added_members(const Module& module);
/// `wanted`, with a number after it if it is taken. Keras lets the names of weights repeat.
std::string free_member_name(const Module& module, const std::string& wanted);

/// The type slots that show the collector a module's attributes, and if `with_refs` its children.
/// The collector may run on any thread, so that is only for modules that gain children under the
/// interpreter lock.
nb::type_slots module_slots(bool with_refs = false);

/// A module whose Python attributes are part of its state.
template <class Base>
class Tracking : public Base {
 public:
  template <class... Arguments>
  explicit Tracking(Arguments&&... arguments) : Base(std::forward<Arguments>(arguments)...) {}

  std::vector<Member> members() const override { return with_attributes(*this, Base::members()); }
  std::string class_name() const override { return python_class_name(*this); }

 protected:
  std::string default_name() const override {
    if constexpr (requires(const Base& model) { model.is_functional(); }) {
      return Base::default_name();
    } else {
      return snake_case(class_name());
    }
  }
};

/// Sends a layer's `on_build`, `call` and `compute_mask` to a Python subclass, and `super()` calls
/// back.
class LayerOverrides {
 public:
  virtual ~LayerOverrides() = default;

  virtual void inherited_build(const InputSpecs& inputs) = 0;
  virtual Nest inherited_call(const Nest& inputs, const CallArguments& arguments) = 0;
  virtual Nest inherited_mask(const Nest& inputs, const Nest& mask) const = 0;
  /// Whether the subclass's `build` is running.
  bool is_building() const { return is_building_; }

 protected:
  void dispatch_build(Layer& layer, const InputSpecs& inputs);
  Nest dispatch_call(Layer& layer, const Nest& inputs, const CallArguments& arguments);
  Nest dispatch_mask(const Layer& layer, const Nest& inputs, const Nest& mask) const;
  /// From the subclass's `compute_output_shape`, if there is one.
  static std::optional<OutputSpecs> dispatch_outputs(const Layer& layer, const InputSpecs& inputs);
  static Ref<Layer> clone_by_config(const Layer& layer);
  static bool computes_mask(const Layer& layer);
  /// Whether the subclass's `call` has a parameter `mask`, if there is such a `call`.
  static std::optional<bool> call_takes_mask(const Layer& layer);

 private:
  bool is_building_ = false;
};

template <class Base>
class Overridable final : public Tracking<Base>, public LayerOverrides {
 public:
  using Tracking<Base>::Tracking;

  void inherited_build(const InputSpecs& inputs) override { Base::on_build(inputs); }
  Nest inherited_call(const Nest& inputs, const CallArguments& arguments) override {
    if constexpr (std::is_abstract_v<Base>) {
      throw StateError("the layer \"" + this->name() + "\" must define `call`.");
    } else {
      return Base::call(inputs, arguments);
    }
  }
  Nest inherited_mask(const Nest& inputs, const Nest& mask) const override {
    return Base::compute_mask(inputs, mask);
  }

  Ref<Layer> clone() const override { return clone_by_config(*this); }
  bool takes_mask() const override { return call_takes_mask(*this).value_or(Base::takes_mask()); }
  bool supports_masking() const override {
    return Base::supports_masking() || computes_mask(*this);
  }
  Nest compute_mask(const Nest& inputs, const Nest& mask) const override {
    return dispatch_mask(*this, inputs, mask);
  }
  std::optional<OutputSpecs> declared_outputs(const InputSpecs& inputs) override {
    std::optional<OutputSpecs> own = dispatch_outputs(*this, inputs);
    return own ? own : Base::declared_outputs(inputs);
  }

 protected:
  void on_build(const InputSpecs& inputs) override { dispatch_build(*this, inputs); }
  Nest call(const Nest& inputs, const CallArguments& arguments) override {
    return dispatch_call(*this, inputs, arguments);
  }
};

/// The keyword arguments of every Keras layer. As in Keras, the dtype is float32 unless it is
/// given. `others` may hold `input_shape` or its older forms, which `self` keeps for a
/// `Sequential`.
LayerOptions layer_options(nb::handle self, Like<OptionalName> name, Like<OptionalDType> dtype,
                           bool trainable, const nb::kwargs& others);

/// The same, with all of them among `keywords`.
LayerOptions layer_options(nb::handle self, const nb::kwargs& keywords);

/// From a shape, a `TensorSpec`, or lists and dicts of them.
InputSpecs input_specs(nb::handle shapes, DType dtype);

}  // namespace tideflow::python
