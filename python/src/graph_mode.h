// How ops, tensors and variables behave in a graph of `compat.v1`.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <optional>
#include <string>

#include "tideflow/runtime/tensor.h"

namespace tideflow::python {

namespace nb = nanobind;

/// An op, with its arguments still Python's. It is called with the interpreter lock, and holds no
/// Python object but through a `PythonValue`.
using OpOnObjects = std::function<Tensors(const nb::tuple& arguments)>;

bool builds_graph();
/// `op(arguments)`, through `v1::for_any_rank` if a tensor among them has an open rank.
Tensors call_for_any_rank(const OpOnObjects& op, const nb::tuple& arguments);
/// The same, and a lone result gets the name. An op that has no results gives an operation.
Tensors add_to_graph(const OpOnObjects& op, const nb::tuple& arguments,
                     const std::optional<std::string>& name);

/// Whether `==` asks if two are the same, as it does in TensorFlow's graphs.
bool compares_by_identity(nb::handle object);
bool are_same_elements(nb::handle a, nb::handle b);

/// Something from `tideflow.compat.v1._session`.
nb::object v1_helper(const char* name);
/// Gives `Tensor` or `Variable` its `graph`, `op`, `eval` and hash.
void bind_graph_members(nb::handle type);

}  // namespace tideflow::python
