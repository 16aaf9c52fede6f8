// The attribute paths of a module's variables, and loading values by them.
#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "graph/branch.h"
#include "runtime/apply.h"
#include "tideflow/runtime/context.h"
#include "tideflow/runtime/module.h"

namespace tideflow {
namespace {

std::string slot_key(std::string_view prefix, std::string_view name, std::string_view owner) {
  return fmt::format("{}slots/{}/{}", prefix, name, owner);
}

template <class T>
void insert_unique(std::map<std::string, T>& map, const std::string& key, T value) {
  if (!map.emplace(key, std::move(value)).second) {
    throw ValueError(fmt::format("Two members have the path \"{}\". Rename one of them.", key));
  }
}

/// Everything that keeps saved values from fitting a tree.
class Differences {
 public:
  explicit Differences(const RestoreOptions& options) : options_(options) {}

  void compare(const std::string& key, const TensorSpec& saved, const TensorSpec& wanted) {
    if (saved == wanted) return;
    unfit_ += fmt::format("\n  unfit: \"{}\" was saved as {}, but the variable is {}", key, saved,
                          wanted);
  }
  void missing(const std::string& key, const TensorSpec& spec) {
    if (options_.allow_missing) return;
    missing_ += fmt::format("\n  missing: \"{}\" ({}) was not saved", key, spec);
  }
  void unused(const std::string& key, const TensorSpec& spec) {
    unused_ += fmt::format("\n  unused: \"{}\" ({}) has no variable", key, spec);
  }

  void throw_if_any(std::string_view lead) const {
    if (unfit_.empty() && missing_.empty() && (unused_.empty() || options_.allow_unused)) return;
    // Unused keys are listed even where they are allowed: beside missing ones, they show a rename.
    std::string message = fmt::format("{}{}{}{}", lead, unfit_, missing_, unused_);
    if (!unfit_.empty()) throw ShapeError(std::move(message));
    throw ValueError(message + "\nTo restore only a part, set allow_missing or allow_unused.");
  }

 private:
  RestoreOptions options_;
  std::string unfit_;
  std::string missing_;
  std::string unused_;
};

}  // namespace

/// Where everything in a tree is. It goes level by level, and through each level in the order of
/// the paths, so the first path to reach something is the same however the tree was put together.
class Module::Paths {
 public:
  /// By the text that leads their members' keys: "" for the root, and otherwise "path/".
  std::map<std::string, Module*> modules;
  /// Stand-ins included.
  std::map<std::string, Variable> variables;
  std::map<std::string, Variable> slots;

  explicit Paths(Module& root) {
    std::vector<Member> level;
    enter("", root, level);
    while (!level.empty()) {
      std::stable_sort(level.begin(), level.end(),
                       [](const Member& a, const Member& b) { return a.name < b.name; });
      for (const Member& member : std::exchange(level, {})) {
        if (const auto* child = std::get_if<Ref<Module>>(&member.value)) {
          children_.push_back(*child);
          enter(member.name + "/", **child, level);
        } else if (const auto& variable = std::get<Variable>(member.value);
                   keys_.emplace(variable.state().get(), member.name).second) {
          insert_unique(variables, member.name, variable);
        }
      }
    }
    for (const auto& [prefix, entry] : found_slots_) {
      const auto owner = keys_.find(entry.slot.owner.state().get());
      if (owner == keys_.end()) continue;
      insert_unique(slots, slot_key(prefix, entry.name, owner->second), entry.slot.value);
    }
  }

  /// The deepest module that `key` leads into, after the prefix that leads there.
  const std::pair<const std::string, Module*>& holder_of(const std::string& key) const {
    for (std::size_t length = key.size(); length > 0; --length) {
      if (key[length - 1] != '/') continue;
      if (const auto found = modules.find(key.substr(0, length)); found != modules.end()) {
        return *found;
      }
    }
    return *modules.begin();
  }

  /// Tells the modules that have yet to create their variables that those count as restored.
  void mark_restored(const RestoreOptions& options) const {
    for (const auto& [prefix, module] : modules) {
      if (module->awaits_variables()) module->restored_with_ = options;
    }
  }

 private:
  void enter(const std::string& prefix, Module& module, std::vector<Member>& next_level) {
    if (!entered_.insert(&module).second) return;
    insert_unique(modules, prefix, &module);
    for (Member& member : module.members()) {
      if (const auto* slot = std::get_if<Slot>(&member.value)) {
        found_slots_.emplace_back(prefix, NamedSlot{member.name, *slot});
      } else if (member.name.empty()) {
        // An adapter lists what it wraps without a name, and so adds nothing to its keys.
        modules.erase(prefix);
        enter(prefix, *children_.emplace_back(std::get<Ref<Module>>(member.value)), next_level);
      } else {
        member.name.insert(0, prefix);
        next_level.push_back(std::move(member));
      }
    }
    for (const auto& [key, stand_in] : module.stand_ins_) {
      next_level.emplace_back(prefix + key, stand_in.value);
    }
  }

  std::unordered_set<const Module*> entered_;
  std::vector<Ref<Module>> children_;
  std::unordered_map<const Variable::State*, std::string> keys_;
  std::vector<std::pair<std::string, NamedSlot>> found_slots_;
};

/// Matches saved values with a tree, and only then changes it.
class Module::Restoration {
 public:
  Restoration(Module& root, const StateDict& state, const RestoreOptions& options)
      : paths_(root), state_(state), options_(options), differences_(options) {
    for (const auto& [key, variable] : paths_.variables) {
      if (const Array* saved = take(key, variable.spec()))
        assignments_.emplace_back(variable, *saved);
    }
    std::map<std::string, Variable> owners = paths_.variables;
    for (const auto& [key, saved] : state_) {
      if (taken_.contains(key) || !paths_.holder_of(key).second->awaits_variables()) continue;
      const Variable stand_in(Tensor(saved), {.name = key, .trainable = false});
      stand_ins_.emplace(key, stand_in);
      owners.emplace(key, stand_in);
      taken_.insert(key);
    }
    for (const auto& [prefix, module] : paths_.modules) {
      const std::vector<std::string> names = module->slot_names();
      if (names.empty()) continue;
      for (const auto& [key, owner] : owners) match_slots(prefix, *module, names, key, owner);
    }
    for (const auto& [key, slot] : paths_.slots) {
      if (taken_.contains(key)) continue;
      if (const Array* saved = take(key, slot.spec())) assignments_.emplace_back(slot, *saved);
    }
    for (const auto& [key, saved] : state_) {
      if (!taken_.contains(key)) differences_.unused(key, saved.spec());
    }
    differences_.throw_if_any("The saved values do not fit, so nothing was changed.");
  }

  void apply() {
    for (const auto& [variable, saved] : assignments_) variable.assign(Tensor(saved));
    paths_.mark_restored(options_);
    for (const auto& [key, value] : stand_ins_) {
      const auto& [prefix, module] = paths_.holder_of(key);
      module->stand_ins_[key.substr(prefix.size())] = {.value = value};
    }
    for (const SavedSlot& saved : slots_) {
      const auto& slot = saved.keeper->find_or_add_slot(saved.owner, saved.name);
      slot->slot.value.assign(Tensor(saved.value));
      const auto& [prefix, module] = paths_.holder_of(saved.owner_key);
      const auto stand_in = module->stand_ins_.find(saved.owner_key.substr(prefix.size()));
      if (stand_in != module->stand_ins_.end()) stand_in->second.slots.push_back(slot);
    }
  }

 private:
  struct SavedSlot {
    Module* keeper;
    std::string name;
    std::string owner_key;
    Variable owner;
    Array value;
  };

  /// The saved value for a variable of this spec. Null if there is none.
  const Array* take(const std::string& key, const TensorSpec& spec) {
    taken_.insert(key);
    const auto saved = state_.find(key);
    if (saved == state_.end()) {
      differences_.missing(key, spec);
      return nullptr;
    }
    differences_.compare(key, saved->second.spec(), spec);
    return &saved->second;
  }

  void match_slots(const std::string& prefix, Module& keeper, const std::vector<std::string>& names,
                   const std::string& owner_key, const Variable& owner) {
    const bool any_saved = std::any_of(names.begin(), names.end(), [&](const std::string& name) {
      return state_.contains(slot_key(prefix, name, owner_key));
    });
    for (const std::string& name : names) {
      const std::string key = slot_key(prefix, name, owner_key);
      if (any_saved) {
        if (const Array* saved = take(key, owner.spec())) {
          slots_.push_back({&keeper, name, owner_key, owner, *saved});
        }
      } else if (const auto slot = paths_.slots.find(key);
                 slot != paths_.slots.end() && !options_.allow_missing) {
        // The state is from before the variable's first update, when its slots counted as zeros.
        taken_.insert(key);
        assignments_.emplace_back(slot->second, graph::absent_value(owner.spec()));
      }
    }
  }

  Paths paths_;
  const StateDict& state_;
  RestoreOptions options_;
  Differences differences_;
  std::set<std::string> taken_;
  std::vector<std::pair<Variable, Array>> assignments_;
  std::map<std::string, Variable> stand_ins_;
  std::vector<SavedSlot> slots_;
};

std::map<std::string, Variable> Module::named_variables() const {
  // Finding the paths changes nothing; only a restoration writes through them.
  Paths paths(const_cast<Module&>(*this));
  for (const auto& [key, slot] : paths.slots) insert_unique(paths.variables, key, slot);
  return std::move(paths.variables);
}

StateDict Module::state() const {
  const EagerScope eager;
  StateDict state;
  for (const auto& [key, variable] : named_variables())
    state.emplace(key, variable.value().array());
  return state;
}

void Module::set_state(const StateDict& state, const RestoreOptions& options) {
  const EagerScope eager;
  Restoration(*this, state, options).apply();
}

void Module::replace_stand_ins(const Variables& older) {
  const EagerScope eager;
  const RestoreOptions options = *restored_with_;
  // They step aside so that the paths show what was really created.
  std::map<std::string, StandIn> stand_ins = std::exchange(stand_ins_, {});
  try {
    const Paths paths(*this);
    std::unordered_set<const Variable::State*> known;
    for (const Variable& variable : older) known.insert(variable.state().get());
    std::unordered_set<const Variable::State*> created;
    for (const Variable& variable : variables()) {
      if (!known.contains(variable.state().get())) created.insert(variable.state().get());
    }
    const auto passes_on = [&](const std::string& key) {
      const Module* holder = paths.holder_of(key).second;
      return holder != this && holder->awaits_variables();
    };

    if (!stand_ins.empty()) {
      Differences differences(options);
      for (const auto& [key, variable] : paths.variables) {
        if (const auto found = stand_ins.find(key); found != stand_ins.end()) {
          differences.compare(key, found->second.value.spec(), variable.spec());
        } else if (created.contains(variable.state().get())) {
          differences.missing(key, variable.spec());
        }
      }
      for (const auto& [key, stand_in] : stand_ins) {
        if (paths.variables.contains(key) || passes_on(key)) continue;
        differences.unused(key, stand_in.value.spec());
      }
      differences.throw_if_any(fmt::format(
          "The values that were restored before \"{}\" was built do not fit it.", name()));
    } else if (!created.empty() && !options.allow_missing) {
      warn(fmt::format("The restored state had nothing for \"{}\", which starts from new weights.",
                       name()));
    }

    paths.mark_restored(options);
    for (auto& [key, stand_in] : stand_ins) {
      if (const auto found = paths.variables.find(key); found != paths.variables.end()) {
        found->second.assign(stand_in.value);
        for (const auto& entry : stand_in.slots) entry->slot.owner = found->second;
      } else if (passes_on(key)) {
        const auto& [prefix, holder] = paths.holder_of(key);
        holder->stand_ins_[key.substr(prefix.size())] = std::move(stand_in);
      }
    }
  } catch (...) {
    stand_ins_ = std::move(stand_ins);
    throw;
  }
  restored_with_.reset();
}

}  // namespace tideflow
