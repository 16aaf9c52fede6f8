#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/nest.h"

namespace tideflow {

struct TensorArrayOptions {
  Dim size = 0;
  /// Whether a write past the end makes it longer, instead of being an error.
  bool dynamic_size = false;
  /// Sizes may be `kUnknown`. Otherwise the first write tells.
  std::optional<Shape> element_shape{};
  /// Whether every element must have the shape of the first. If not, those of an array that a
  /// compiled loop carries, or that has computed indices, may still differ only in their first
  /// size.
  bool infer_shape = true;
  /// For errors and warnings.
  std::string name{};
};

/// A list of tensors that loops can carry, and read and write at computed indices. It is a value:
/// `write` returns another array, and leaves this one as it was. Even so a read or a write, and its
/// gradient, costs one element and not the whole array.
///
/// An element that was never written is zeros. An index outside [0, size) throws IndexError.
class TensorArray {
 public:
  struct State;

  explicit TensorArray(DType dtype, const TensorArrayOptions& options = {});
  explicit TensorArray(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  DType dtype() const;
  bool dynamic_size() const;
  /// What is known so far.
  std::optional<Shape> element_shape() const;
  /// An int32 scalar.
  Tensor size() const;

  Tensor read(const Dim& index) const;
  /// The elements at a vector of indices, stacked.
  Tensor gather(const Tensor& indices) const;
  /// All elements along a new first axis, or joined along their own.
  Tensor stack() const;
  Tensor concat() const;

  /// Dropping the result of any of these draws a warning, once per array.
  [[nodiscard]] TensorArray write(const Dim& index, const Tensor& value) const;
  /// Writes row i of `values` at `indices[i]`, or at i.
  [[nodiscard]] TensorArray scatter(const Tensor& indices, const Tensor& values) const;
  [[nodiscard]] TensorArray unstack(const Tensor& values) const;
  /// Cuts `values` along its first axis into pieces of these lengths, and writes piece i at i.
  [[nodiscard]] TensorArray split(const Tensor& values, const Dims& lengths) const;

  /// The array as a leaf of a nest, and back. `from_nest` throws ValueError for any other nest.
  Nest to_nest() const;
  static TensorArray from_nest(const Nest& nest);
  static bool is_array(const Nest& nest);

  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace tideflow
