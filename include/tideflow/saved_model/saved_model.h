// One file with a module's state and its graphs, which loads without the code that defined them.
// `docs/saving.md` describes the file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tideflow/runtime/function.h"
#include "tideflow/saved_model/loaded.h"

namespace tideflow::saved_model {

/// A compiled function to save, with each trace that it has, or else one for its `input_signature`.
struct NamedFunction {
  std::string name;
  Function function;
  /// The module of the tree that will have it. By default the root.
  const Module* owner = nullptr;
  /// Arguments to trace it for first. Their tensors may come from `placeholder`.
  std::vector<Nest> examples{};
  /// Plain data that is kept with it, as Python keeps the names of its parameters.
  Config notes{};
};

/// A tensor with no data, whose sizes may be unknown.
Tensor placeholder(TensorSpec spec);

/// Saves the tree with these functions, the call of each layer that has been called or built, and
/// the steps of each compiled model. The file is replaced atomically.
///
/// Throws ValueError for what no file can hold, such as a call to a host function, and StateError
/// for a model whose inputs are not known yet.
void save(Module& root, const std::filesystem::path& path,
          const std::vector<NamedFunction>& functions = {});

struct LoadOptions {
  /// Without it, models come back uncompiled.
  bool compile = true;
};

/// A `LoadedModel`, a `LoadedLayer` or a `LoadedModule`. It runs no code from the file. Throws
/// NotFoundError, or DataLossError if the file is cut, damaged, foreign or of a newer version.
Ref<Module> load(const std::filesystem::path& path, const LoadOptions& options = {});

/// These throw ValueError, listing the names, if a loaded module has no such thing.
const SavedFunction& function_of(const Module& loaded, const std::string& name);
Module& child_of(const Module& module, const std::string& name);

}  // namespace tideflow::saved_model
