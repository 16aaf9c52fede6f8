// Tracing code for arguments that it has not been given, to find what it takes.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tideflow/saved_model/loaded.h"

namespace tideflow::saved_model {

using Body = Function::Body;
/// Only the specs of their tensors matter.
using Arguments = std::vector<Nest>;

std::shared_ptr<const Concrete> trace_body(const Body& body, const Arguments& arguments);
/// Null if the body refuses the arguments.
std::shared_ptr<const Concrete> try_trace(const Body& body, const Arguments& arguments);
/// For the first of the alternatives, and for those others that the body takes. Throws ValueError
/// unless a file can hold them.
SavedFunction traced_for_all(const std::string& name, const Body& body,
                             const std::vector<Arguments>& alternatives);

/// Makes unknown each size that the body takes another value of, and can be traced without. With a
/// `name`, it warns of those that it cannot be traced without.
Arguments generalized(const Body& body, Arguments arguments, std::string_view name);

/// What the layers add during a trace has no value after it.
Body forgetting_losses(Layer& layer, Body body);

/// By their first traces.
bool is_same_graph(const SavedFunction& a, const SavedFunction& b);

}  // namespace tideflow::saved_model
