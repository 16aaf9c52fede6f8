// The objects of a TensorFlow 2 checkpoint, which its tensor "_CHECKPOINTABLE_OBJECT_GRAPH" lists.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/tensor_bundle.h"

namespace tideflow::io {

inline constexpr const char* kObjectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

/// Whether a key holds the graph or a layer's config, and no state.
inline bool describes_objects(std::string_view key) {
  return key == kObjectGraphKey || key.ends_with("/OBJECT_CONFIG_JSON");
}

/// Objects refer to each other by position, and the root is the first. There may be cycles.
struct SavedObject {
  struct Child {
    std::string name;
    std::size_t object;
  };
  struct Slot {
    std::string name;
    std::size_t owner;
    std::size_t variable;
  };

  std::vector<Child> children;
  /// Only TensorFlow's older optimizers list them so.
  std::vector<Slot> slots;
  /// Of a variable's value in the bundle. Empty for any other object.
  std::string key;
  /// What TensorFlow called that variable.
  std::string variable_name;
  /// Whether it has state of another kind, as an iterator or a table does.
  bool has_other_state = false;

  std::optional<std::size_t> child(std::string_view name) const;
};

/// Empty if the checkpoint has only TensorFlow 1's names. Throws as `TensorBundle` does.
std::vector<SavedObject> read_object_graph(const TensorBundle& bundle);

}  // namespace tideflow::io
