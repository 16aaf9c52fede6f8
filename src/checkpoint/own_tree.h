#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tideflow/runtime/module.h"

namespace tideflow {

/// The tree that a foreign checkpoint is restored into, and the keys of what is in it.
class OwnTree {
 public:
  explicit OwnTree(const Module& root);

  /// With those of a member that has no name in its place.
  const std::vector<Member>& members(const Module& module) const;
  /// What leads the keys of its members, as `named_variables` chooses it.
  const std::string& prefix(const Module& module) const { return prefixes_.at(&module); }
  /// Empty if it is not in the tree.
  const std::string& key(const Variable& variable) const;

  /// Null if it has no variable or module at `path`.
  const Member* find(const Module& module, std::string_view path) const;
  /// Whether it has one there, or inside a list or a dict there.
  bool leads_somewhere(const Module& module, const std::string& path) const;
  /// The variables that it keeps slots for, in the order of their coming.
  Variables slot_owners(const Module& module) const;
  /// The root first.
  const std::vector<const Module*>& modules() const { return modules_; }

 private:
  void enter(const Module& module, const std::string& prefix, std::vector<Member>& listed);

  std::vector<const Module*> modules_;
  std::unordered_map<const Module*, std::vector<Member>> members_;
  std::unordered_map<const Module*, std::string> prefixes_;
  std::unordered_map<const Variable::State*, std::string> keys_;
};

}  // namespace tideflow
