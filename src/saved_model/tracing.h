// The graphs that are saved for a layer and for a compiled model.
#pragma once

#include <map>
#include <string>

#include "tideflow/saved_model/loaded.h"

namespace tideflow::saved_model {

struct Methods {
  std::map<std::string, SavedFunction> traced;
  /// Those that users call by name.
  std::map<std::string, SavedFunction> functions;
  /// Why one is missing.
  std::map<std::string, std::string> excuses;
};

/// Whatever the module has of "call" and its kin, a model's steps, and a metric's "result". If the
/// call of a layer that `is_root` cannot be saved, it throws. Tracing may create variables.
Methods trace_methods(Module& module, bool is_root);

/// Its part for a layer. `first_call` is what `known_arguments` gives.
void trace_call(Layer& layer, const Nest& first_call, bool is_root, Methods& methods);

}  // namespace tideflow::saved_model
