// Between Python's containers and nests.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>

#include "tideflow/runtime/nest.h"

namespace tideflow::python {

namespace nb = nanobind;

/// What becomes of the leaves that are neither tensors, arrays nor None.
enum class Leaves : std::uint8_t {
  /// Static values, but a variable is read.
  values,
  /// Static values that a cache will keep, so objects are held weakly where they can be.
  keys,
  tensors,
};

Nest nest_from_python(nb::handle object, Leaves leaves);
nb::object nest_to_python(const Nest& nest);

}  // namespace tideflow::python
