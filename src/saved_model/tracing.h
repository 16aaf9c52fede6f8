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

/// One trace of `body`. Only the specs of the arguments matter.
std::shared_ptr<const Concrete> trace_body(const Function::Body& body,
                                           const std::vector<Nest>& arguments);

}  // namespace tideflow::saved_model
