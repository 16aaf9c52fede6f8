// The rows of tensors in memory. Their numbers are what is shuffled and skipped, and data is copied
// once, into the batch.
#pragma once

#include <cstdint>

#include "data/stage.h"

namespace tideflow::data {

class Slices final : public Source {
 public:
  explicit Slices(const Nest& table);

  CursorPointer open(const Pass& pass) const override;
  /// The rows in the order that `shuffle` gives any elements.
  CursorPointer open_shuffled(std::int64_t buffer_size, std::int64_t seed) const;

 private:
  Nest table_;
};

}  // namespace tideflow::data
