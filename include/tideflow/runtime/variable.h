#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// What becomes of the changes that several replicas make to one variable.
enum class Aggregation : std::uint8_t {
  /// Each keeps its own value, and outside them that of the first is read.
  first_replica,
  sum,
  mean,
  /// Each reads and assigns only a part, and outside them the sum of the parts is read.
  sum_on_read,
};

struct VariableOptions {
  /// For messages only, after the name scope. Checkpoints use attribute paths instead.
  std::string name = "Variable";
  /// Whether tapes watch it unasked, and modules list it for training. Only floats are trained.
  bool trainable = true;
  Aggregation aggregation = Aggregation::first_replica;
};

/// A tensor that can be replaced by another of the same shape and dtype. Copies of a `Variable` are
/// the same variable. A value once read never changes, and any thread may read or assign.
/// `ops/variables.h` has `assign_add`, `scatter_add` and their kin.
class Variable {
 public:
  class State;

  /// No variable. Anything but `defined()` throws ValueError on it.
  Variable() = default;
  /// While tracing, the initial value is computed at once. That throws StateError if it depends on
  /// the traced function's arguments.
  explicit Variable(const Tensor& initial_value, const VariableOptions& options = {});
  /// A scalar of the number's default dtype. Without this, `0` could also be a null pointer.
  template <std::integral T>
  explicit Variable(T initial_value, const VariableOptions& options = {})
      : Variable(Tensor(initial_value), options) {}
  /// Runs `initializer` once, eagerly, outside any trace or tape.
  explicit Variable(const std::function<Tensor()>& initializer,
                    const VariableOptions& options = {});
  explicit Variable(std::shared_ptr<State> state) : state_(std::move(state)) {}

  bool defined() const { return state_ != nullptr; }
  const std::string& name() const;
  const TensorSpec& spec() const;
  const Shape& shape() const { return spec().shape; }
  DType dtype() const { return spec().dtype; }
  bool trainable() const;
  void set_trainable(bool trainable) const;
  Aggregation aggregation() const;

  /// The value at this point of the program.
  Tensor value() const;
  operator Tensor() const { return value(); }
  /// Throws ShapeError or DTypeError, and changes nothing, unless `value` has the variable's spec.
  void assign(const Tensor& value) const;

  const std::shared_ptr<State>& state() const;
  /// Whether both are the same variable.
  bool is(const Variable& other) const { return state_ == other.state_; }

 private:
  std::shared_ptr<State> state_;
};

using Variables = std::vector<Variable>;

/// Whether that very variable is among them.
bool contains(const Variables& variables, const Variable& wanted);

}  // namespace tideflow
