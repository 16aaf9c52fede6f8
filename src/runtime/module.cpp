// A module's members, and the walks that list and freeze them.
#include "tideflow/runtime/module.h"

#include <algorithm>
#include <unordered_set>

#include "graph/branch.h"
#include "runtime/apply.h"
#include "runtime/replica.h"
#include "runtime/tree_revision.h"
#include "runtime/variable_state.h"

namespace tideflow {
namespace {

/// Shows `visit` the root and each module below it, once and depth first, with its members. It
/// returns whether to go on into them.
template <class Root, class Visit>
void walk(Root& module, std::unordered_set<const Module*>& seen, const Visit& visit) {
  if (!seen.insert(&module).second) return;
  const std::vector<Member> members = module.members();
  if (!visit(module, members)) return;
  for (const Member& member : members) {
    if (const auto* child = std::get_if<Ref<Module>>(&member.value)) walk(**child, seen, visit);
  }
}

/// Null for a child module.
const Variable* variable_of(const Member& member) {
  if (const auto* slot = std::get_if<Slot>(&member.value)) return &slot->value;
  return std::get_if<Variable>(&member.value);
}

auto find_member(std::vector<Member>& members, std::string_view name) {
  return std::find_if(members.begin(), members.end(),
                      [&](const Member& member) { return member.name == name; });
}

}  // namespace

Member::Member(std::string name, Variable variable)
    : name(std::move(name)), value(std::move(variable)) {}
Member::Member(std::string name, Ref<Module> child)
    : name(std::move(name)), value(std::move(child)) {}
Member::Member(std::string name, Slot slot) : name(std::move(name)), value(std::move(slot)) {}

void Module::suggest_name(std::string_view name) {
  if (name_.empty()) name_ = name;
  // A host that keeps parts in its own attributes reports them only in this way.
  if (is_part_of_parent()) note_tree_change();
}

Variable Module::add(std::string name, Variable variable) {
  add(Member(std::move(name), variable));
  return variable;
}

void Module::add(Member member) {
  if (member.name.empty())
    throw ValueError(fmt::format("A member of \"{}\" needs a name.", name()));
  if (find_member(members_, member.name) != members_.end()) {
    throw ValueError(fmt::format("\"{}\" already has a member named \"{}\". Choose another name.",
                                 name(), member.name));
  }
  const auto* child = std::get_if<Ref<Module>>(&member.value);
  if (child != nullptr ? !*child : !variable_of(member)->defined()) {
    throw ValueError(fmt::format("The member \"{}\" of \"{}\" is undefined.", member.name, name()));
  }
  if (child != nullptr) {
    (*child)->suggest_name(member.name);
    if (!trainable_) (*child)->set_trainable(false);
  } else if (!trainable_) {
    freeze(*variable_of(member));
  }
  members_.push_back(std::move(member));
  if (is_part_of_parent()) note_tree_change();
}

void Module::remove(std::string_view name) {
  const auto found = find_member(members_, name);
  if (found == members_.end()) {
    throw ValueError(fmt::format("\"{}\" has no member named \"{}\".", this->name(), name));
  }
  // Releasing a child can run a host's code, which must find the list whole.
  const Member removed = std::move(*found);
  members_.erase(found);
  note_tree_change();
}

std::vector<Member> Module::members() const {
  std::vector<Member> members = members_;
  for (const auto& entry : slots_) members.emplace_back(entry->name, entry->slot);
  return members;
}

void Module::visit_refs(const std::function<void(Module&)>& visit) const {
  for (const Member& member : members_) {
    const auto* child = std::get_if<Ref<Module>>(&member.value);
    if (child != nullptr && *child) visit(**child);
  }
}

void Module::clear_refs() { std::exchange(members_, {}).clear(); }

Variables Module::variables() const {
  Variables variables;
  std::unordered_set<const Variable::State*> listed;
  std::unordered_set<const Module*> seen;
  walk(*this, seen, [&](const Module& module, const std::vector<Member>& members) {
    if (&module != this && !module.is_part_of_parent()) return false;
    // Frozen variables keep their place, so that weights can be copied into a frozen model.
    for (const bool learned : {true, false}) {
      for (const Member& member : members) {
        const Variable* variable = variable_of(member);
        if (variable == nullptr) continue;
        if (learned != (variable->trainable() || contains(module.frozen_, *variable))) continue;
        if (listed.insert(variable->state().get()).second) variables.push_back(*variable);
      }
    }
    return true;
  });
  return variables;
}

Variables Module::trainable_variables() const {
  Variables all = variables();
  std::erase_if(all, [](const Variable& variable) { return !variable.trainable(); });
  return all;
}

Variables Module::non_trainable_variables() const {
  Variables all = variables();
  std::erase_if(all, [](const Variable& variable) { return variable.trainable(); });
  return all;
}

std::vector<Ref<Module>> Module::submodules() const {
  std::vector<Ref<Module>> modules;
  std::unordered_set<const Module*> seen{this};
  for (const Member& member : members()) {
    if (const auto* child = std::get_if<Ref<Module>>(&member.value)) {
      walk(**child, seen, [&](Module& module, const std::vector<Member>&) {
        modules.emplace_back(module);
        return true;
      });
    }
  }
  return modules;
}

void Module::set_trainable(bool trainable) {
  set_own_trainable(trainable);
  for (const Ref<Module>& module : submodules()) module->set_own_trainable(trainable);
}

void Module::set_own_trainable(bool trainable) {
  trainable_ = trainable;
  note_tree_change();
  if (trainable) {
    for (const Variable& variable : std::exchange(frozen_, {})) variable.set_trainable(true);
    return;
  }
  for (const Member& member : members()) {
    if (const Variable* variable = variable_of(member)) freeze(*variable);
  }
}

void Module::freeze(const Variable& variable) {
  if (!variable.trainable()) return;
  variable.set_trainable(false);
  frozen_.push_back(variable);
}

Variable Module::slot(const Variable& owner, std::string_view name) {
  return find_or_add_slot(owner, name)->slot.value;
}

const std::shared_ptr<Module::NamedSlot>& Module::find_or_add_slot(const Variable& owner,
                                                                   std::string_view name) {
  for (const auto& entry : slots_) {
    if (entry->slot.owner.is(owner) && entry->name == name) return entry;
  }
  const Override<Mirror*> zeros_everywhere(thread_state().mirror, nullptr);
  const Variable value([&] { return Tensor(graph::absent_value(owner.spec())); },
                       {.name = fmt::format("{}/{}", owner.name(), name), .trainable = false});
  value.state()->is_optimized = true;
  return slots_.emplace_back(
      std::make_shared<NamedSlot>(NamedSlot{std::string(name), {owner, value}}));
}

void Module::create_variables(const std::function<void()>& create) {
  const OutsideReplica once;
  const std::size_t member_count = members_.size();
  Variables settled = variables();
  const std::vector<Ref<Module>> older_modules = submodules();
  std::vector<Ref<Module>> restored_parts = older_modules;
  std::erase_if(restored_parts, [](const Ref<Module>& part) { return !part->restored_with_; });
  try {
    create();
    // A part that `create` builds checks for itself the values that were kept for it.
    for (const Ref<Module>& part : restored_parts) {
      for (const Variable& variable : part->variables()) settled.push_back(variable);
    }
    if (restored_with_) replace_stand_ins(settled);
  } catch (...) {
    while (members_.size() > member_count) members_.pop_back();
    throw;
  }
  if (trainable_) return;
  // What a subclass lists in `members` never passed through `add`.
  set_own_trainable(false);
  for (const Ref<Module>& module : submodules()) {
    const auto is_same = [&](const Ref<Module>& older) { return older.get() == module.get(); };
    if (std::none_of(older_modules.begin(), older_modules.end(), is_same)) {
      module->set_own_trainable(false);
    }
  }
}

}  // namespace tideflow
