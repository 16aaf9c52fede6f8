// Fixed tables from strings or integers. They work in compiled functions and in `Dataset::map`.
#pragma once

#include <cstdint>
#include <memory>

#include "tideflow/io/file.h"
#include "tideflow/runtime/tensor.h"

namespace tideflow::lookup {

/// Distinct strings or integers, in an order. It is immutable, and copies are cheap.
class Vocabulary {
 public:
  /// Throws ShapeError unless `tokens` is a vector, and ValueError, naming it, if one repeats.
  explicit Vocabulary(const Tensor& tokens);

  /// Strings, or int64.
  const Tensor& tokens() const { return tokens_; }
  std::int64_t size() const { return tokens_.shape()[0]; }
  /// The int64 position of each key, or -1. Throws DTypeError for strings among integers, or the
  /// reverse.
  Tensor find(const Tensor& keys) const;

 private:
  struct Positions;

  Tensor tokens_;
  std::shared_ptr<const Positions> positions_;
};

///     lookup::Table labels(constant<std::string>({"cat", "dog"}), constant({0, 1}), -1);
class Table {
 public:
  /// `keys` and `values` are vectors of one length, and `default_value` is a scalar.
  Table(const Tensor& keys, const Tensor& values, const Tensor& default_value);
  /// Unknown keys are hashed to the ids from `size()` on, as in TensorFlow. Values are int64.
  static Table with_buckets(const Tensor& keys, const Tensor& values, std::int64_t num_oov_buckets);

  /// The value of each key, in the shape of `keys`.
  Tensor lookup(const Tensor& keys) const;
  /// With any buckets.
  std::int64_t size() const { return keys_.size() + buckets_; }

 private:
  Vocabulary keys_;
  /// The default first.
  Tensor values_;
  std::int64_t buckets_ = 0;
};

/// The lines of a text file, as strings or as integers.
Tensor read_tokens(const io::Path& path, DType dtype = DType::string);

}  // namespace tideflow::lookup
