#include "module_contents.h"

#include <typeinfo>

#include "modules.h"

namespace tideflow::python {

bool is_plain_module(const Module& module) { return typeid(module) == typeid(Tracking<Module>); }

void ModuleContents::visit(const Module& module) {
  if (!is_plain_module(module)) {
    if (module.is_part_of_parent()) {
      for (const Variable& variable : module.variables()) add(variable);
    }
    for (const Ref<Module>& child : module.submodules()) add(child);
    return;
  }
  std::vector<Ref<Module>> children;
  for (const Member& member : module.members()) {
    if (const auto* variable = std::get_if<Variable>(&member.value)) add(*variable);
    const auto* child = std::get_if<Ref<Module>>(&member.value);
    if (child != nullptr && add(*child)) children.push_back(*child);
  }
  for (const Ref<Module>& child : children) visit(*child);
}

void ModuleContents::add(const Variable& variable) {
  if (seen_.insert(variable.state().get()).second) variables_.push_back(variable);
}

bool ModuleContents::add(const Ref<Module>& module) {
  const bool is_new = seen_.insert(module.get()).second;
  if (is_new) submodules_.push_back(module);
  return is_new;
}

}  // namespace tideflow::python
