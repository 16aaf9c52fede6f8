#pragma once

#include <functional>
#include <memory>

#include "tideflow/compat/graph.h"
#include "tideflow/data/dataset.h"

namespace tideflow::v1 {

/// A place in a dataset, of which each session has its own. Copies are the same iterator.
class Iterator {
 public:
  /// Makes a dataset from the values that some tensors have when an initialiser runs.
  using Recipe = std::function<data::Dataset(const Tensors& values)>;

  /// It starts by itself, and again when its initialiser runs.
  explicit Iterator(const data::Dataset& dataset);
  /// It has no dataset until the result of `make_initializer` runs. See `data::placeholder`.
  static Iterator from_structure(const Nest& element_spec);
  /// Stands for whichever iterator the string scalar is the `string_handle` of.
  static Iterator from_string_handle(const Tensor& handle, const Nest& element_spec);

  /// Each run that needs them takes one element. After the last it throws `data::OutOfRangeError`.
  Nest get_next() const;

  /// Throws StateError unless it was made from a dataset.
  Operation initializer() const;
  /// Running these throws ValueError if the dataset's elements do not fit.
  Operation make_initializer(const data::Dataset& dataset) const;
  Operation make_initializer(const Tensors& inputs, const Recipe& recipe) const;

  Tensor string_handle() const;
  const Nest& element_spec() const;

 private:
  struct State;
  explicit Iterator(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace tideflow::v1
