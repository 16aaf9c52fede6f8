#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "tideflow/train/model_options.h"

namespace tideflow {

struct ReadingOptions {
  std::optional<std::int64_t> batch_size{};
  /// In each epoch. By default an epoch is one pass.
  std::optional<std::int64_t> steps{};
  bool shuffle = false;
  ClassWeights class_weight{};
  /// Whether tensors without rows give one empty batch, rather than none.
  bool keeps_empty_batch = false;
};

/// Makes passes over any kind of `Examples`.
class BatchReader {
 public:
  /// Throws ValueError if the options do not suit the examples.
  static std::unique_ptr<BatchReader> open(const Examples& examples, const ReadingOptions& options);
  virtual ~BatchReader() = default;

  /// The batches in a pass, if that is known.
  virtual std::optional<std::int64_t> count() const = 0;
  /// Whether batches may differ in their number of rows.
  virtual bool rows_vary() const = 0;
  /// Starts a pass. In training, `pass` decides all that is random about it.
  virtual void restart(const std::optional<data::Pass>& pass) = 0;
  /// Nothing at the end of the pass.
  virtual std::optional<Nest> next() = 0;
  virtual void skip(std::int64_t batches);

  /// Whether a new pass goes on where the last one stopped, as that of a generator does.
  virtual bool reads_on() const { return false; }
  virtual void begin_epoch() {}
  virtual void end_epoch() {}
};

}  // namespace tideflow
