#include "checkpoint/own_tree.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tideflow {

OwnTree::OwnTree(const Module& root) {
  for (const auto& [key, variable] : root.named_variables())
    keys_.emplace(variable.state().get(), key);
  // Level by level and in the order of the paths, as keys are chosen.
  for (std::multimap<std::string, const Module*> level{{"", &root}}; !level.empty();) {
    for (const auto& [prefix, module] : std::exchange(level, {})) {
      if (prefixes_.contains(module)) continue;
      modules_.push_back(module);
      std::vector<Member>& listed = members_[module];
      enter(*module, module == &root ? "" : prefix + "/", listed);
      for (const Member& member : listed) {
        if (const auto* child = std::get_if<Ref<Module>>(&member.value))
          level.emplace(prefixes_.at(module) + member.name, child->get());
      }
    }
  }
}

void OwnTree::enter(const Module& module, const std::string& prefix, std::vector<Member>& listed) {
  if (!prefixes_.emplace(&module, prefix).second) return;
  for (Member& member : module.members()) {
    if (!member.name.empty()) {
      listed.push_back(std::move(member));
      continue;
    }
    const Module& wrapped = *std::get<Ref<Module>>(member.value);
    enter(wrapped, prefix, members_[&wrapped]);
    const std::vector<Member>& inner = members_[&wrapped];
    listed.insert(listed.end(), inner.begin(), inner.end());
  }
}

const std::vector<Member>& OwnTree::members(const Module& module) const {
  return members_.at(&module);
}

const std::string& OwnTree::key(const Variable& variable) const {
  static const std::string outside;
  const auto found = keys_.find(variable.state().get());
  return found != keys_.end() ? found->second : outside;
}

const Member* OwnTree::find(const Module& module, std::string_view path) const {
  for (const Member& member : members(module)) {
    if (member.name == path && !std::holds_alternative<Slot>(member.value)) return &member;
  }
  return nullptr;
}

bool OwnTree::leads_somewhere(const Module& module, const std::string& path) const {
  const std::string inside = path + "/";
  return find(module, path) != nullptr ||
         std::ranges::any_of(members(module),
                             [&](const Member& member) { return member.name.starts_with(inside); });
}

Variables OwnTree::slot_owners(const Module& module) const {
  Variables owners;
  for (const Member& member : members(module)) {
    const auto* slot = std::get_if<Slot>(&member.value);
    const auto is_owner = [&](const Variable& owner) { return owner.is(slot->owner); };
    if (slot != nullptr && std::ranges::none_of(owners, is_owner)) owners.push_back(slot->owner);
  }
  return owners;
}

}  // namespace tideflow
