#pragma once

#include <cstdint>
#include <unordered_map>

#include "tideflow/runtime/tensor.h"

namespace tideflow {
namespace graph {
struct OpDef;
}

/// Keeps a user's loss or metric from comparing every label with every prediction.
///
/// With one value for each example, such code meets both [N] and [N, 1]: as given, or because it
/// squeezes one side. While this lives, it follows what this thread computes from the labels, the
/// predictions and the weights. Where an elementwise op would broadcast an [N] from one of them
/// against an [N, 1] from another, the [N] becomes a column. The same holds for [N, T] and [N, T,
/// 1].
///
/// Code that means all pairs still gets them: an axis that it adds itself ends the following, and
/// so `y_true[:, None] - y_pred[:, 0]` is [N, N].
///
/// `Loss`, `MeanMetricWrapper`, a metric's `operator()` and `fit` make one for you.
class ExampleMatching {
 public:
  /// `sample_weight` may be undefined. Does nothing for other shapes.
  ExampleMatching(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {});
  ~ExampleMatching();
  ExampleMatching(const ExampleMatching&) = delete;
  ExampleMatching& operator=(const ExampleMatching&) = delete;

  /// The innermost on this thread that does something, or null.
  static ExampleMatching* current();

  /// The runtime calls these two around each op.
  void before(const graph::OpDef& op, Tensors& inputs);
  void after(const Tensors& inputs, const Tensors& outputs);

 private:
  /// One bit each for the labels, the predictions and the weights.
  using Sources = unsigned;

  Sources sources_of(const Tensor& tensor) const;
  bool is_flat(const Tensor& tensor) const;
  bool is_column(const Tensor& tensor) const;

  ExampleMatching* outer_;
  /// Of the values, without a last axis of size 1.
  Shape flat_;
  /// By the tensors' ids.
  std::unordered_map<std::uint64_t, Sources> sources_;
};

}  // namespace tideflow
