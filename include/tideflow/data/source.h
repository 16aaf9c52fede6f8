// What a dataset is made of. To add a source, derive from `Source` and `Cursor`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "tideflow/runtime/nest.h"

namespace tideflow::data {

/// The cardinalities that are not counts.
inline constexpr std::int64_t kInfiniteCardinality = -1;
inline constexpr std::int64_t kUnknownCardinality = -2;

/// A tensor with a spec and no data. An element spec is a nest of these, shaped like the elements:
/// `Nest::list({placeholder({{kUnknown, 3}, float32}), placeholder({{}, int64})})`.
Tensor placeholder(TensorSpec spec);

/// Decides every random choice of one pass over a dataset.
struct Pass {
  /// For random ops in `map`, and for shuffles that have no seed of their own.
  std::int64_t seed = 0;
  /// A shuffle with its own seed has one order for each epoch.
  std::int64_t epoch = 0;

  bool operator==(const Pass&) const = default;
};

/// One pass over a source. One thread uses it at a time, and never while tracing.
class Cursor {
 public:
  virtual ~Cursor() = default;

  /// The next element, which fits the source's spec. Nothing at the end, and at each later call.
  virtual std::optional<Nest> next() = 0;
  /// Passes over `count` elements, and returns how many there were. Override it if that can be
  /// done without making them: restoring an iterator then costs less.
  virtual std::int64_t skip(std::int64_t count);
  /// The next `size` elements stacked, fewer at the end, and nothing if there are none. Override it
  /// if that can be done without making them one by one.
  virtual std::optional<Nest> next_batch(std::int64_t size);
};

/// What a source passes on from the random stages that it reads.
struct Randomness {
  /// An int64[2] for each such stage: its seed, and how many passes have begun.
  Variables stages{};
  /// Whether the order of the elements differs between passes.
  bool reshuffles = false;
};

/// An immutable recipe for a sequence of elements. It outlives its cursors.
class Source {
 public:
  explicit Source(Nest element_spec, std::int64_t cardinality = kUnknownCardinality,
                  Randomness randomness = {})
      : element_spec_(std::move(element_spec)),
        cardinality_(cardinality),
        randomness_(std::move(randomness)) {}
  virtual ~Source() = default;

  /// Equal passes must give equal elements. Several threads may call this at once.
  virtual std::unique_ptr<Cursor> open(const Pass& pass) const = 0;

  const Nest& element_spec() const { return element_spec_; }
  std::int64_t cardinality() const { return cardinality_; }
  const Randomness& randomness() const { return randomness_; }

 private:
  Nest element_spec_;
  std::int64_t cardinality_;
  Randomness randomness_;
};

}  // namespace tideflow::data
