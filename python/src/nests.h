// Between Python's containers and nests.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>

#include "tideflow/runtime/nest.h"

namespace tideflow::python {

namespace nb = nanobind;

/// What becomes of the leaves that are neither tensors, arrays, `TensorArray`s nor None.
enum class Leaves : std::uint8_t {
  /// Static values, but a variable is read.
  values,
  /// Static values that a cache will keep, so objects are held weakly where they can be.
  keys,
  tensors,
};

Nest nest_from_python(nb::handle object, Leaves leaves);
/// What a body returns in place of `model`. Where lengths and keys agree it takes the model's
/// containers, so a list does for a tuple, and its numbers are literals. Other differences stay,
/// for the library to report.
Nest nest_like(const Nest& model, nb::handle object);
/// The items of `object` in the order of those of the container `model`, or None if they do not
/// correspond.
nb::object items_like(const Nest& model, nb::handle object);
/// The kind of container that `model` is, around other items.
Nest container_like(const Nest& model, std::vector<Nest> items);
nb::object nest_to_python(const Nest& nest);

}  // namespace tideflow::python
