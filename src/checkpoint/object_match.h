// Which of TensorFlow's saved objects is which part of a Tideflow tree.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "checkpoint/own_tree.h"
#include "io/object_graph.h"

namespace tideflow {

using SavedObjects = std::vector<io::SavedObject>;

struct ObjectMatch {
  /// Where a saved object belongs.
  struct Place {
    std::size_t object;
    /// Null if the tree has nothing there yet.
    const Module* module;
    std::string prefix;
  };

  /// The keys in the tree of each saved variable, or the one that it will have. Slots have none.
  std::multimap<std::size_t, std::string> keys;
  /// The objects that are not variables, lists or dicts.
  std::vector<Place> modules;
  std::vector<Place> optimizers;
};

/// Walks both from their roots, through Keras's private names as well as the public ones.
ObjectMatch match_objects(const SavedObjects& objects, const OwnTree& tree);

}  // namespace tideflow
