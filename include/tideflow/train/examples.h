// What a model is trained on, evaluated on or asked about.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>
#include <variant>

#include "tideflow/data/dataset.h"
#include "tideflow/runtime/nest.h"

namespace tideflow {

/// Inputs, targets and the weights of the examples. Each may be None, or lists and dicts of
/// tensors.
struct Batch {
  Nest x{};
  Nest y{};
  Nest sample_weight{};

  /// From `x`, `[x]`, `[x, y]` or `[x, y, sample_weight]`. Throws ValueError for another list.
  static Batch unpack(const Nest& data);
  /// The shortest of those forms that `unpack` reads back.
  Nest pack() const;
};

/// Batches that are made on request, as by Keras's `PyDataset` or by a generator.
class BatchSequence {
 public:
  virtual ~BatchSequence() = default;

  /// If the number of batches is known, `fit` may ask for them in any order.
  virtual std::optional<std::int64_t> size() const = 0;
  /// In a form that `Batch::unpack` reads, or nothing at the end.
  virtual std::optional<Nest> batch(std::int64_t index) = 0;

  virtual void on_epoch_begin() {}
  virtual void on_epoch_end() {}
};

/// Tensors whose rows are examples, a dataset of batches, or a sequence of batches.
class Examples {
 public:
  using Source = std::variant<std::monostate, Batch, data::Dataset, BatchSequence*>;

  /// None.
  Examples() = default;
  template <std::convertible_to<Nest> Inputs>
  Examples(Inputs x, Nest y = {}, Nest sample_weight = {})
      : source_(Batch{std::move(x), std::move(y), std::move(sample_weight)}) {}
  Examples(data::Dataset batches) : source_(std::move(batches)) {}
  /// The sequence must outlive the call that reads it.
  Examples(BatchSequence& batches) : source_(&batches) {}

  explicit operator bool() const { return !std::holds_alternative<std::monostate>(source_); }
  const Source& source() const { return source_; }

 private:
  Source source_;
};

}  // namespace tideflow
