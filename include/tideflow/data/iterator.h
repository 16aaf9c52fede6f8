#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>

#include "tideflow/core/error.h"
#include "tideflow/data/source.h"
#include "tideflow/runtime/module.h"

namespace tideflow::data {

class Dataset;

/// An iterator was asked for an element after its last.
struct OutOfRangeError : Error {
  using Error::Error;
};

/// A place in one pass over a dataset. Any thread may advance it.
///
/// Its variables are "position" (the pass, and the count of elements delivered, whatever was
/// prefetched) and the seeds of the dataset's random stages. Once they are restored, an iterator
/// over the same pipeline goes on with the element that the saved one would have given next.
class Iterator : public Module {
 public:
  /// The dataset's next pass, so its shuffles give a new order.
  explicit Iterator(const Dataset& dataset);
  /// That pass, after its first `delivered` elements. It disturbs no other pass or random stream.
  Iterator(const Dataset& dataset, const Pass& pass, std::int64_t delivered = 0);

  /// Nothing at the end. It throws what making the element threw, on whichever thread that was, and
  /// StateError while tracing.
  std::optional<Nest> next();
  /// Throws OutOfRangeError at the end. In a compiled function it advances at every call.
  Nest get_next();

  const Nest& element_spec() const;
  Pass pass() const;
  std::int64_t delivered() const;

  /// Throws StateError while tracing, when a loop would freeze its elements into the graph.
  static void require_untraced();

 protected:
  bool is_part_of_parent() const override { return false; }

 private:
  class Progress;
  std::shared_ptr<Progress> progress_;
};

/// What a range-for loop over a dataset holds.
class LoopIterator {
 public:
  explicit LoopIterator(const Dataset& dataset) : iterator_(dataset), element_(iterator_.next()) {}

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a loop compares with the end first.
  const Nest& operator*() const { return *element_; }
  LoopIterator& operator++() {
    element_ = iterator_.next();
    return *this;
  }
  bool operator==(std::default_sentinel_t /*end*/) const { return !element_; }

 private:
  Iterator iterator_;
  std::optional<Nest> element_;
};

}  // namespace tideflow::data
