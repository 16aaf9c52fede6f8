#pragma once

#include <memory>

#include "tideflow/data/dataset.h"
#include "tideflow/runtime/ref.h"

namespace tideflow::data {

/// Reads a dataset inside a compiled function, where a range-for loop cannot. Each method adds a
/// step to the graph, which happens at every call of the function.
///
///     const data::TracedPass pass(dataset);
///     const auto [total] = while_loop([&](auto) { return pass.advance(); },
///                                     [&](auto sum) { return std::tuple(sum + pass.element()); },
///                                     std::tuple(0.0));
class TracedPass {
 public:
  /// Begins the dataset's next pass.
  explicit TracedPass(const Dataset& dataset);
  /// Goes on from wherever the iterator then is.
  explicit TracedPass(const Ref<Iterator>& iterator);

  /// Moves to the next element. Gives a bool scalar, which is false at the end.
  Tensor advance() const;
  /// The element that it last moved to. Throws OutOfRangeError, when it runs, if there is none.
  Nest element() const;
  /// Frees what a pass that is left before its end still holds.
  void close() const;

 private:
  class Places;

  Nest element_spec_;
  std::shared_ptr<Places> places_;
};

}  // namespace tideflow::data
