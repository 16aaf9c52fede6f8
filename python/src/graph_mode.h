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

/// False if an op cannot be one for a graph, whatever its arguments.
bool may_build_graph();
/// From now on it can be, even outside a graph's block.
void note_placeholders();
/// `op(arguments)`, through `v1::for_any_rank` if a tensor among them has an open rank.
Tensors call_for_any_rank(const OpOnObjects& op, const nb::tuple& arguments);
/// The same, and a lone result gets the name. An op that has no results gives an operation.
Tensors add_to_graph(const OpOnObjects& op, const nb::tuple& arguments,
                     const std::optional<std::string>& name);

/// Has the graph keep a layer that is called in it, whose weights may hold its functions. If
/// `training` is a tensor of the graph, it calls the layer both ways. Otherwise it returns null.
nb::object call_layer_in_graph(nb::handle layer, const nb::args& args, const nb::kwargs& kwargs);

/// Whether `==` asks if two are the same, as it does in TensorFlow's graphs.
bool compares_by_identity(nb::handle object);
bool are_same_elements(nb::handle a, nb::handle b);

/// Something from `tideflow.compat.v1._session`.
nb::object v1_helper(const char* name);
/// Gives `Tensor` or `Variable` its `graph`, `op`, `eval` and hash.
void bind_graph_members(nb::handle type);

}  // namespace tideflow::python
