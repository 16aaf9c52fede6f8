// All that is ambient when an op is called. There is no process-wide mode.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace tideflow {

class Mirror;
class Recorder;
class Replica;
class Trace;

/// Where ops go: into `trace` or, if that is null, straight to their kernels; and to `recorders`.
struct Destination {
  Trace* trace = nullptr;
  std::vector<std::shared_ptr<Recorder>> recorders{};
  /// Whether even ops on what belongs to an `OpenGraph` go here, and not into that.
  bool is_fixed = false;
};

/// What traced code can know of the replicas that will run it.
struct Replication {
  bool operator==(const Replication&) const = default;

  int count = 1;
  /// In a step of `fit` or its kin, a loss has the value of the whole batch. In a loop of the
  /// user's own it is the replica's share of that.
  bool has_whole_losses = false;
};

struct ThreadState {
  Destination destination;
  graph::Scope scope;
  /// What the enclosing layer calls have said about `training`.
  std::optional<bool> training;
  /// Whether `fit` is calling a model that has no way to learn that it is training.
  bool trains_untold = false;
  /// While a layer is traced for saving: whether to take it and all inside as trainable or frozen,
  /// and whether its masks are only tried out.
  std::optional<bool> assumes_trainable;
  bool tries_masks = false;
  /// When the outermost layer call began, by `next_id`. Zero outside any.
  std::uint64_t layer_call = 0;
  /// Whether the summaries that run now were found to be wanted, and need not ask again.
  bool runs_chosen_observers = false;
  /// Whether a session is at work, which alone knows the values of an `OpenGraph`'s variables.
  bool runs_session = false;
  bool check_numerics = false;
  std::size_t variables_created = 0;

  Replication replication;
  /// Null unless there are several, and null while code is traced.
  Replica* replica = nullptr;
  Mirror* mirror = nullptr;
  /// Tells apart the replicas or clients that call one layer at once.
  std::size_t lane = 0;
  /// Of a federated client, or zero. What is older than its start, by `next_id`, is shared.
  std::uint64_t client_start = 0;
  std::int64_t client_seed = 0;
};

ThreadState& thread_state();

/// Gives `target` another value while it lives.
template <class T>
class Override {
 public:
  Override(T& target, T value) : target_(target), saved_(std::exchange(target, std::move(value))) {}
  ~Override() { target_ = std::move(saved_); }
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;

 private:
  T& target_;
  T saved_;
};

}  // namespace tideflow
