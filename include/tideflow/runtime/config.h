// Constructor arguments as data. An options struct lists its fields once, by Keras's names:
//
//     Fields DenseOptions::fields() {
//       return {required("units", units), {"activation", activation}, {"use_bias", use_bias}};
//     }
//
// Configs, copies and the Python constructor, with its defaults and attributes, all come from that.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tideflow/runtime/module.h"
#include "tideflow/runtime/nest.h"

namespace tideflow {

/// A dict of arguments. What is not plain data, such as a layer or a function, is an `Object`.
using Config = Nest;

/// A function or a module among the arguments, which C++ or a host language may have made.
class Object : public HostValue {
 public:
  /// Throws ValueError unless it is a function.
  virtual Nest call(const std::vector<Nest>& arguments, const Config& named) const;
  /// Null unless it is one.
  virtual Module* module() const { return nullptr; }

  bool equals(const HostValue& other) const override { return this == &other; }
};

/// Null unless `value` is an object.
std::shared_ptr<const Object> object_of(const Nest& value);

/// A C++ value that has no plain form, such as a lambda. A copy of a layer can still be given it.
template <class T>
struct Held : Object {
  explicit Held(T value) : value(std::move(value)) {}
  std::string describe() const override { return "a C++ function"; }

  T value;
};
template <class T>
Nest hold(T value) {
  return Nest::of(std::make_shared<const Held<T>>(std::move(value)));
}
/// Null unless `value` is from `hold<T>`.
template <class T>
const T* held(const Nest& value) {
  const auto* holder = dynamic_cast<const Held<T>*>(object_of(value).get());
  return holder != nullptr ? &holder->value : nullptr;
}

// A type can be a field if it has these two overloads. Reading throws DTypeError for a value of
// another type, and ValueError for one that is not allowed.
Nest to_option(bool value);
Nest to_option(std::int64_t value);
Nest to_option(double value);
Nest to_option(const std::string& value);
Nest to_option(const char* value);
Nest to_option(DType value);
/// An undefined tensor is None.
Nest to_option(const Tensor& value);
/// The elements of a scalar or a vector as plain data.
Nest plain_option(const Tensor& value);
/// A list, with None for each unknown size.
Nest to_option(const Shape& value);
Nest to_option(const Nest& value);
/// An `Object` that shares the module.
Nest to_option(Module& value);

void read_option(const Nest& option, bool& value);
void read_option(const Nest& option, std::int64_t& value);
void read_option(const Nest& option, double& value);
void read_option(const Nest& option, std::string& value);
void read_option(const Nest& option, DType& value);
/// Also from a number, a string or nested lists of either. Numbers give a literal.
void read_option(const Nest& option, Tensor& value);
void read_option(const Nest& option, Shape& value);
void read_option(const Nest& option, Nest& value);

/// Throws DTypeError: "expected `what`, but got ...".
[[noreturn]] void refuse_option(std::string_view what, const Nest& option);
/// For enums: the position of a string among `choices`. Throws ValueError, listing them.
std::size_t read_choice(const Nest& option, std::initializer_list<std::string_view> choices);

template <class T>
Nest to_option(const Ref<T>& value) {
  return value ? to_option(static_cast<Module&>(*value)) : Nest();
}
template <class T>
void read_option(const Nest& option, Ref<T>& value) {
  const auto object = object_of(option);
  T* module = object ? dynamic_cast<T*>(object->module()) : nullptr;
  if (module == nullptr && !option.is_none()) refuse_option("an object of another class", option);
  value = module != nullptr ? Ref<T>(*module) : Ref<T>();
}
template <class T>
Nest to_option(const std::vector<T>& values) {
  std::vector<Nest> items;
  items.reserve(values.size());
  for (const T& value : values) items.push_back(to_option(value));
  return Nest::list(std::move(items));
}
/// The items of a list or a vector. Anything else is the only item.
std::vector<Nest> items_of(const Nest& option);
template <class T>
void read_option(const Nest& option, std::vector<T>& values) {
  values.clear();
  for (const Nest& item : items_of(option)) read_option(item, values.emplace_back());
}
template <class T>
Nest to_option(const std::optional<T>& value) {
  return value ? to_option(*value) : Nest();
}
template <class T>
void read_option(const Nest& option, std::optional<T>& value) {
  if (option.is_none()) return value.reset();
  read_option(option, value.emplace());
}

/// A member of an options struct, which must outlive it.
class Field {
 public:
  template <class T>
  Field(std::string_view name, T& member)
      : name(name),
        member_(&member),
        get_([](const void* from) { return to_option(*static_cast<const T*>(from)); }),
        set_([](void* to, const Nest& option) { read_option(option, *static_cast<T*>(to)); }) {}
  /// An argument of Keras's that Tideflow takes only at this value, or as None.
  static Field only(std::string_view name, Nest value = {});

  Nest get() const { return member_ != nullptr ? get_(member_) : only_; }
  /// Errors name the field.
  void set(const Nest& option) const;

  std::string_view name;
  bool is_required = false;

 private:
  Field(std::string_view name, Nest only, std::nullptr_t) : name(name), only_(std::move(only)) {}

  void* member_ = nullptr;
  Nest (*get_)(const void*) = nullptr;
  void (*set_)(void*, const Nest&) = nullptr;
  Nest only_;
};

/// In the order of Keras's parameters.
using Fields = std::vector<Field>;

template <class T>
Field required(std::string_view name, T& member) {
  Field field(name, member);
  field.is_required = true;
  return field;
}

Config config_of(const Fields& fields);
template <class Options>
  requires requires(Options options) { options.fields(); }
Config config_of(const Options& options) {
  return config_of(Options(options).fields());
}

/// Sets the fields that `config` has. Throws DTypeError, leading with `owner`, if it has another
/// entry or lacks a required one.
void read_config(std::string_view owner, const Config& config, const Fields& fields);
template <class Options>
Options options_from(std::string_view owner, const Config& config) {
  Options options;
  read_config(owner, config, options.fields());
  return options;
}

/// The entries of both. Those of `later` win.
Config merged(const Config& earlier, const Config& later);

/// Keras's form for an object: `{"class_name": "L2", "config": {"l2": 0.01}}`.
struct ClassConfig {
  std::string class_name;
  Config config = Nest::dict({});
};
Nest to_option(const ClassConfig& value);
/// Also from a bare name. Keras's "module" and "registered_name" entries are passed over.
ClassConfig class_config_of(const Nest& option);

/// "max_pooling2d" for "MaxPooling2D", as Keras has it.
std::string snake_case(std::string_view class_name);

}  // namespace tideflow
