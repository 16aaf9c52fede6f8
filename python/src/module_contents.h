#pragma once

#include <unordered_set>
#include <vector>

#include "tideflow/runtime/module.h"

namespace tideflow::python {

/// A `tf.Module` or a Python subclass of it, as opposed to a layer, an optimizer and the like.
bool is_plain_module(const Module& module);

/// What a `tf.Module` lists, in TensorFlow's order: all that it holds itself, by name, and then the
/// contents of each child in turn. Layers and the like keep Keras's order.
class ModuleContents {
 public:
  explicit ModuleContents(const Module& root) : seen_{&root} { visit(root); }

  const Variables& variables() const { return variables_; }
  const std::vector<Ref<Module>>& submodules() const { return submodules_; }

 private:
  void visit(const Module& module);
  void add(const Variable& variable);
  /// Returns whether it is new.
  bool add(const Ref<Module>& module);

  std::unordered_set<const void*> seen_;
  Variables variables_;
  std::vector<Ref<Module>> submodules_;
};

}  // namespace tideflow::python
