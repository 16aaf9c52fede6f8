#pragma once

#include <cstdint>
#include <optional>

#include "tideflow/ops/random.h"
#include "tideflow/runtime/module.h"

namespace tideflow {

/// A random stream for a layer of your own to keep. Checkpoints save it, but it is not among the
/// layer's weights.
class SeedGenerator : public Module {
 public:
  /// Without a seed it takes one from the current stream.
  explicit SeedGenerator(std::optional<std::int64_t> seed = {})
      : stream_(seed ? RandomStream(*seed) : RandomStream::split_from_current()) {
    add("state", stream_.state());
  }

  /// The last argument of a random function.
  const RandomStream& stream() const { return stream_; }

 protected:
  bool is_part_of_parent() const override { return false; }

 private:
  RandomStream stream_;
};

}  // namespace tideflow
