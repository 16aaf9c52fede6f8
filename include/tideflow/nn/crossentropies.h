// The cross-entropies. `call` gives the loss of each example, without the axis of the classes.
//
// Predictions are probabilities unless `from_logits` is set. Those straight from `softmax` or
// `sigmoid` are replaced by their logits; others are clipped to [1e-7, 1 - 1e-7], and draw one
// warning if they lie outside [0, 1]. Labels of the wrong shape throw ShapeError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tideflow/nn/losses.h"
#include "tideflow/nn/numbers.h"

namespace tideflow::losses {

struct CrossentropyOptions {
  bool from_logits = false;
  /// In [0, 1]: the share of each label that is spread evenly over all classes.
  double label_smoothing = 0.0;
  std::int64_t axis = -1;
  LossReduction reduction = LossReduction::sum_over_batch_size;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

/// Each prediction has its own label in [0, 1]. Takes the mean along `axis`.
class BinaryCrossentropy : public StockLoss<CrossentropyOptions> {
 public:
  explicit BinaryCrossentropy(const Options& options = {});
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
  /// The loss of each prediction, before that mean.
  Tensor terms(const Tensor& y_true, const Tensor& y_pred) const;
};

/// The labels are a distribution along `axis`, such as a one-hot row.
class CategoricalCrossentropy : public StockLoss<CrossentropyOptions> {
 public:
  explicit CategoricalCrossentropy(const Options& options = {});
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

struct SparseCrossentropyOptions {
  bool from_logits = false;
  /// Positions with this label are masked. It need not be among the classes.
  std::optional<std::int64_t> ignore_class{};
  LossReduction reduction = LossReduction::sum_over_batch_size;
  std::int64_t axis = -1;
  double label_smoothing = 0.0;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

/// The labels are class numbers. One outside the classes throws IndexError.
class SparseCategoricalCrossentropy : public StockLoss<SparseCrossentropyOptions> {
 public:
  explicit SparseCategoricalCrossentropy(const Options& options = {});
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 protected:
  bool takes_class_numbers() const override { return true; }
};

// A focal loss scales each term by (1 - p)^gamma, where p is the probability of its label, so that
// easy examples count for less.

struct BinaryFocalOptions {
  /// Weighs positives by `alpha`, and negatives by 1 - alpha.
  bool apply_class_balancing = false;
  double alpha = 0.25;
  double gamma = 2.0;
  bool from_logits = false;
  double label_smoothing = 0.0;
  std::int64_t axis = -1;
  LossReduction reduction = LossReduction::sum_over_batch_size;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

class BinaryFocalCrossentropy : public StockLoss<BinaryFocalOptions> {
 public:
  explicit BinaryFocalCrossentropy(const Options& options = {});
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

struct CategoricalFocalOptions {
  /// One weight, or one for each class.
  Numbers alpha = 0.25;
  double gamma = 2.0;
  bool from_logits = false;
  double label_smoothing = 0.0;
  std::int64_t axis = -1;
  LossReduction reduction = LossReduction::sum_over_batch_size;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

class CategoricalFocalCrossentropy : public StockLoss<CategoricalFocalOptions> {
 public:
  explicit CategoricalFocalCrossentropy(const Options& options = {});
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

struct SparseFocalOptions {
  Numbers alpha = 0.25;
  double gamma = 2.0;
  bool from_logits = false;
  std::optional<std::int64_t> ignore_class{};
  std::int64_t axis = -1;
  LossReduction reduction = LossReduction::sum_over_batch_size;
  std::optional<std::string> name{};
  std::optional<DType> dtype{};

  Fields fields();
};

class SparseCategoricalFocalCrossentropy : public StockLoss<SparseFocalOptions> {
 public:
  explicit SparseCategoricalFocalCrossentropy(const Options& options = {});
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 protected:
  bool takes_class_numbers() const override { return true; }
};

}  // namespace tideflow::losses
