#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tideflow/runtime/tensor.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

/// A value of the host language that Tideflow only carries and compares, such as a Python object.
class HostValue {
 public:
  virtual ~HostValue() = default;
  virtual bool equals(const HostValue& other) const = 0;
  virtual std::string describe() const = 0;
  /// Whether it is held weakly and has gone, so that nothing can equal it again.
  virtual bool expired() const { return false; }

  /// A value that is made of tensors, as a `TensorArray` is, shows them to `Nest::flatten` and
  /// `Nest::map`, and leaves them out of `equals`.
  virtual Tensors tensors() const { return {}; }
  /// Called only if there are any.
  virtual std::shared_ptr<const HostValue> with_tensors(const Tensors& /*tensors*/) const {
    return nullptr;
  }
};

/// A tree of lists and dicts whose leaves are tensors or static values. It is what compiled
/// functions and layers take and return. A function is traced again for new static values.
class Nest {
 public:
  using Host = std::shared_ptr<const HostValue>;
  /// `std::monostate` is None.
  using Static =
      std::variant<std::monostate, bool, std::int64_t, double, std::string, Variable, Host>;
  enum class Kind : std::uint8_t { static_value, tensor, list, dict };

  /// None.
  Nest() = default;
  /// An undefined tensor gives None.
  Nest(Tensor tensor);
  Nest(const Tensors& tensors);
  static Nest of(Static value);
  /// `type` says which of the host's containers this was, such as a tuple. Null means a plain one.
  static Nest list(std::vector<Nest> items, Host type = nullptr);
  /// Keeps the order of `entries`. Throws ValueError if a key repeats.
  static Nest dict(std::vector<std::pair<std::string, Nest>> entries, Host type = nullptr);

  Kind kind() const { return kind_; }
  bool is_none() const;
  /// Throws ValueError unless this is a tensor.
  const Tensor& tensor() const;
  operator Tensor() const { return tensor(); }
  /// Of a static leaf. For a list or a dict it is the host's type, or None.
  const Static& static_value() const { return static_; }

  /// The children of a list or a dict, and the keys of a dict.
  const std::vector<Nest>& items() const { return items_; }
  const std::vector<std::string>& keys() const { return keys_; }
  /// Throws ValueError if there is no such child.
  const Nest& at(std::size_t index) const;
  const Nest& at(std::string_view key) const;
  /// Null if this is not a dict with that key.
  const Nest* find(std::string_view key) const;

  /// The tensors, depth first.
  Tensors flatten() const;
  /// The same structure with each tensor replaced, in the order of `flatten`.
  Nest map(const std::function<Tensor(const Tensor&)>& replace) const;
  Nest with_tensors(std::span<const Tensor> tensors) const;
  /// Whether containers, keys and static values are equal, whatever the tensors.
  bool has_structure_of(const Nest& other) const;

 private:
  void flatten_into(Tensors& tensors) const;

  Kind kind_ = Kind::static_value;
  Tensor tensor_;
  Static static_;
  std::vector<Nest> items_;
  std::vector<std::string> keys_;
};

/// Such as `[float32[3], {training: true}]`.
std::string to_string(const Nest& nest);

}  // namespace tideflow
