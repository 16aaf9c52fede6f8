// Spaces, their values and environments, between Python and `tf.agents`.
#pragma once

#include "bindings.h"
#include "tideflow/agents/environment.h"

namespace tideflow::python {

/// Also from one of Gymnasium's or Gym's.
agents::Space space_from_python(nb::handle space);
Any space_to_python(const agents::Space& space);

/// What does not fit the space stays as it is, for the library to report.
Nest value_from_python(const agents::Space& space, nb::handle value);
/// As Gymnasium has it: an int for a `Discrete`, and otherwise arrays in tuples and dicts.
Any value_to_python(const agents::Space& space, const Nest& value);

/// From a native one, any object with Gymnasium's methods, or a function that makes either. Only
/// the first and the last have clones, unless it `may_copy`.
Ref<agents::Environment> environment_from_python(nb::handle environment, bool may_copy = false);

void bind_spaces(nb::module_& m);
void bind_environments(nb::module_& m);
void bind_agent_parts(nb::module_& m);

}  // namespace tideflow::python
