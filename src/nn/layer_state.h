#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "tideflow/nn/layer.h"

namespace tideflow {

/// What calls change. Several threads may call at once; this is kept apart so that a layer can
/// still move.
struct Layer::State {
  /// Forgets the losses of earlier outermost calls.
  void begin_call(std::uint64_t outermost_call);

  std::recursive_mutex building;
  std::atomic<bool> is_built = false;
  std::atomic<bool> has_warned = false;

  Regularizer activity_regularizer;
  std::vector<std::pair<Variable, Regularizer>> regularized;

  /// When the outermost call around its last one began, by `next_id`.
  std::atomic<std::uint64_t> last_call = 0;
  std::mutex losses_mutex;
  /// Each with when it was added.
  std::vector<std::pair<std::uint64_t, Tensor>> losses;
};

}  // namespace tideflow
