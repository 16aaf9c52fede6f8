#include "checkpoint/object_match.h"

#include <algorithm>
#include <array>
#include <deque>
#include <set>
#include <tuple>

#include "checkpoint/layer_pairing.h"
#include "checkpoint/tensorflow_optimizers.h"
#include "tideflow/core/error.h"

namespace tideflow {
namespace {

using SavedChild = io::SavedObject::Child;

/// Attributes of Keras's layers and optimizers, and Tideflow's names for them.
constexpr auto kKerasAttributes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"_kernel", "kernel"},
    {"_bias", "bias"},
    {"_embeddings", "embeddings"},
    {"_query_dense", "query_dense"},
    {"_key_dense", "key_dense"},
    {"_value_dense", "value_dense"},
    {"_output_dense", "output_dense"},
    {"adapt_mean", "mean"},
    {"adapt_variance", "variance"},
    {"_states", "states"},
    {"_iterations", "iterations"},
    {"_learning_rate", "learning_rate"},
    {"_u_product", "momentum_product"},
});

/// Lists in which Keras repeats what it holds elsewhere.
constexpr auto kKerasLists = std::to_array<std::string_view>(
    {"_functional", "_operations", "_layers", "_variables", "_trainable_variables", "keras_api",
     "variables", "trainable_variables", "non_trainable_variables"});

class Matcher {
 public:
  Matcher(const SavedObjects& objects, const OwnTree& tree) : objects_(objects), tree_(tree) {}

  ObjectMatch run() && {
    known_.push_back({0, tree_.modules().front(), ""});
    for (; !known_.empty(); known_.pop_front()) follow_known(known_.front());
    // The rest may be for layers that are not built yet. Each takes its shortest path.
    for (; !unknown_.empty(); unknown_.pop_front()) follow_unknown(unknown_.front());
    return std::move(match_);
  }

 private:
  /// A saved object, at a path from a module of the tree. The path is empty or ends in a slash.
  struct Step {
    std::size_t object;
    const Module* holder;
    std::string path;
  };

  void follow_known(const Step& step) {
    if (!followed_.emplace(step.object, step.holder, step.path).second) return;
    placed_.insert(step.object);
    const Module& holder = *step.holder;
    if (step.path.empty()) note({step.object, &holder, tree_.prefix(holder)});
    for (const auto& [name, object] : children_of(step)) {
      const std::string path = step.path + name;
      const Member* member = tree_.find(holder, path);
      const auto* module = member != nullptr ? std::get_if<Ref<Module>>(&member->value) : nullptr;
      const bool is_variable = !objects_[object].key.empty();
      if (module != nullptr && !is_variable) {
        known_.push_back({object, module->get(), ""});
      } else if (member != nullptr && module == nullptr && is_variable) {
        match_.keys.emplace(object, tree_.key(std::get<Variable>(member->value)));
        placed_.insert(object);
      } else {
        const bool is_container = !is_variable && tree_.leads_somewhere(holder, path);
        (is_container ? known_ : unknown_).push_back({object, &holder, path + "/"});
      }
    }
  }

  void follow_unknown(const Step& step) {
    if (!placed_.insert(step.object).second) return;
    const std::string prefix = tree_.prefix(*step.holder) + step.path;
    // Each object keeps its whole path, so a long chain of them would take quadratic memory.
    constexpr std::size_t kLongestPath = 4096;
    if (prefix.size() > kLongestPath) throw DataLossError("its objects are nested too deeply.");
    if (!objects_[step.object].key.empty()) {
      match_.keys.emplace(step.object, prefix.substr(0, prefix.size() - 1));
      return;
    }
    note({step.object, nullptr, prefix});
    for (const auto& [name, object] : children_of(step))
      unknown_.push_back({object, step.holder, step.path + name + "/"});
  }

  void note(const ObjectMatch::Place& place) {
    match_.modules.push_back(place);
    if (is_saved_optimizer(objects_[place.object])) match_.optimizers.push_back(place);
  }

  /// Under the names that they have, or will have, in the tree.
  std::vector<SavedChild> children_of(const Step& step) const {
    const io::SavedObject& object = objects_[step.object];
    std::vector<SavedChild> children = layers_of(step);
    const bool is_optimizer = is_saved_optimizer(object);
    const bool is_keras = is_optimizer || !children.empty() || object.child("keras_api");
    // `self.w = self.add_weight("kernel")` saves both names, and Tideflow keeps the later one.
    for (auto child = object.children.rbegin(); child != object.children.rend(); ++child) {
      std::string name = child->name;
      if (!tree_.leads_somewhere(*step.holder, step.path + name)) {
        if (is_keras && is_repetition(name)) continue;
        if (is_optimizer && is_slot_list_or_setting(name)) continue;
        name = own_name(object, name);
      }
      children.push_back({name, child->object});
    }
    return children;
  }

  static bool is_repetition(const std::string& name) {
    return name.starts_with("layer-") || name.starts_with("layer_with_weights-") ||
           std::ranges::find(kKerasLists, name) != kKerasLists.end();
  }

  static std::string own_name(const io::SavedObject& holder, const std::string& name) {
    if (name == "depthwise_kernel" && !holder.child("pointwise_kernel")) return "kernel";
    if (name == "iter" && is_saved_optimizer(holder)) return "iterations";
    if (name == "momentum_cache" && is_saved_optimizer(holder)) return "momentum_product";
    for (const auto& [theirs, ours] : kKerasAttributes) {
      if (name == theirs) return std::string(ours);
    }
    return name;
  }

  /// Those of a Keras model's layers that have weights, by their paths in the tree.
  std::vector<SavedChild> layers_of(const Step& step) const {
    std::vector<const Module*> own;
    while (const Member* member = tree_.find(*step.holder, step.path + layer_path(own.size()))) {
      const auto* layer = std::get_if<Ref<Module>>(&member->value);
      own.push_back(layer != nullptr ? layer->get() : nullptr);
    }
    return pair_layers(objects_, step.object, own);
  }

  const SavedObjects& objects_;
  const OwnTree& tree_;
  ObjectMatch match_;
  std::deque<Step> known_;
  std::deque<Step> unknown_;
  std::set<std::tuple<std::size_t, const Module*, std::string>> followed_;
  std::set<std::size_t> placed_;
};

}  // namespace

ObjectMatch match_objects(const SavedObjects& objects, const OwnTree& tree) {
  return Matcher(objects, tree).run();
}

}  // namespace tideflow
