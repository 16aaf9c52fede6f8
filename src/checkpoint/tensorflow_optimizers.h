// The state of optimizers in TensorFlow's checkpoints. Keras 3 and tf-keras each keep slots in
// lists of their own, and the optimizers before them in the object graph itself.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "checkpoint/object_match.h"

namespace tideflow {

bool is_saved_optimizer(const io::SavedObject& object);
/// Whether an optimizer's child of this name is left to `add_optimizer_state`.
bool is_slot_list_or_setting(std::string_view name);

/// A checkpoint on its way to a tree's keys.
struct Translation {
  const SavedObjects& objects;
  const OwnTree& tree;
  ObjectMatch match;
  /// By TensorFlow's keys, and those of them that have been dealt with.
  const StateDict& saved;
  std::set<std::string> taken{};
  /// By the tree's keys.
  StateDict state{};

  /// The value of a variable. Throws DataLossError if the checkpoint lacks it.
  const Array& take(std::size_t object);
};

/// Adds the slots, and mends the counters that `state` has already. Throws ValueError if it cannot
/// tell whose slots they are.
void add_optimizer_state(const ObjectMatch::Place& optimizer, Translation& translation);

}  // namespace tideflow
