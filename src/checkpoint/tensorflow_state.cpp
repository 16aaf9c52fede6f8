#include "checkpoint/tensorflow_state.h"

#include <fmt/core.h>

#include <algorithm>

#include "checkpoint/tensorflow_optimizers.h"
#include "runtime/apply.h"
#include "tideflow/checkpoint/checkpoint.h"

namespace tideflow {
namespace {

StateDict readable_values(const io::TensorBundle& bundle) {
  StateDict values;
  std::string unreadable;
  for (const auto& [key, tensor] : bundle.tensors()) {
    if (tensor.dtype) {
      values.emplace(key, bundle.read(key));
    } else if (!key.ends_with("/ITERATOR_STATE")) {  // A restore has its own warning for that.
      unreadable += fmt::format("\n  \"{}\" ({})", key, tensor.stored_as);
    }
  }
  if (!unreadable.empty()) {
    warn(fmt::format("Tideflow lacks the dtypes of these values in \"{}\", and leaves them out:{}",
                     bundle.prefix().string(), unreadable));
  }
  return values;
}

/// TensorFlow 1 saved variables under their names.
StateDict state_by_names(const Module& root, const StateDict& saved) {
  StateDict state = saved;
  std::map<std::string, std::string> claims;
  for (const auto& [key, variable] : root.named_variables()) {
    if (!saved.contains(variable.name())) continue;
    if (const auto [other, is_new] = claims.emplace(variable.name(), key); !is_new) {
      throw ValueError(fmt::format(
          "It holds values by their variables' names, but \"{}\" and \"{}\" are both named \"{}\".",
          other->second, key, variable.name()));
    }
    state.erase(variable.name());
  }
  for (const auto& [name, key] : claims) state[key] = saved.at(name);
  return state;
}

/// Those of a random generator or of an iterator mean nothing to Tideflow's.
bool is_untranslatable(const io::SavedObject& object) {
  return object.has_other_state || object.child("_state_var");
}

/// Keras saves neither metrics nor random streams, nor an optimizer that has taken no step. What
/// the user put into a checkpoint by name must be in the file all the same.
void keep_unsaved_state(const Module& root, Translation& translation) {
  const StateDict own = root.state();
  const auto keep = [&](const std::string& prefix) {
    for (auto entry = own.lower_bound(prefix);
         entry != own.end() && entry->first.starts_with(prefix); ++entry) {
      translation.state.insert(*entry);
    }
  };
  std::set<const Module*> matched;
  for (const auto& [object, module, prefix] : translation.match.modules) {
    if (module == nullptr) continue;
    matched.insert(module);
    if (is_untranslatable(translation.objects[object]) && !module->named_variables().empty()) {
      keep(prefix);
      warn(fmt::format("\"{}\" keeps its own state, since TensorFlow's is of another kind.",
                       prefix.substr(0, prefix.size() - 1)));
    } else if (is_saved_optimizer(translation.objects[object])) {
      keep(prefix + "learning_rate");
    }
  }
  for (const Module* holder : translation.tree.modules()) {
    for (const Member& member : translation.tree.members(*holder)) {
      const auto* part = std::get_if<Ref<Module>>(&member.value);
      if (part == nullptr || matched.contains(part->get()) || (*part)->is_part_of_parent())
        continue;
      const bool is_named = dynamic_cast<const Checkpoint*>(holder) != nullptr &&
                            std::ranges::any_of(holder->members(), [&](const Member& given) {
                              return given.name == member.name;
                            });
      if (!is_named) keep(translation.tree.prefix(**part));
    }
  }
}

/// Tideflow keeps the scalars of optimizers and the totals of metrics in float64.
void widen_totals(const Module& root, StateDict& state) {
  for (const auto& [key, variable] : root.named_variables()) {
    const auto saved = state.find(key);
    if (saved == state.end() || variable.trainable()) continue;
    if (variable.dtype() == float64 && saved->second.dtype() == float32)
      saved->second = saved->second.converted(float64);
  }
}

bool is_only_for_tensorflow(const std::string& key) {
  return io::describes_objects(key) || key.find("keras_api/metrics/") != std::string::npos ||
         key.find("/_state_var/") != std::string::npos;
}

CheckpointFile state_by_objects(const Module& root, const SavedObjects& objects,
                                const StateDict& saved) {
  const OwnTree tree(root);
  Translation translation{objects, tree, match_objects(objects, tree), saved};
  CheckpointFile contents;
  const std::optional<std::size_t> counter = objects.front().child("save_counter");
  for (const auto& [object, key] : translation.match.keys) {
    if (!saved.contains(objects[object].key) || is_only_for_tensorflow(objects[object].key))
      continue;
    const Array& value = translation.take(object);
    if (object == counter) {
      contents.save_counter = Tensor(value).item<std::int64_t>();
      if (tree.find(root, key) == nullptr) continue;
    }
    translation.state.emplace(key, value);
  }
  for (const ObjectMatch::Place& optimizer : translation.match.optimizers)
    add_optimizer_state(optimizer, translation);
  keep_unsaved_state(root, translation);
  widen_totals(root, translation.state);
  contents.state = std::move(translation.state);
  for (const auto& entry : saved) {
    if (!translation.taken.contains(entry.first) && !is_only_for_tensorflow(entry.first))
      contents.state.insert(entry);
  }
  return contents;
}

}  // namespace

StateDict read_tensorflow_values(const io::Path& prefix) {
  return readable_values(io::TensorBundle(prefix));
}

CheckpointFile read_tensorflow_state(const Module& root, const io::Path& prefix) {
  const io::TensorBundle bundle(prefix);
  const SavedObjects objects = io::read_object_graph(bundle);
  const StateDict saved = readable_values(bundle);
  return composed(fmt::format("Restoring \"{}\"", prefix.string()), [&] {
    return objects.empty() ? CheckpointFile{state_by_names(root, saved)}
                           : state_by_objects(root, objects, saved);
  });
}

}  // namespace tideflow
