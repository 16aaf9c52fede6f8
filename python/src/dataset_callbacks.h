// What the bindings of datasets share among themselves: the Python code that pipelines call.
#pragma once

#include <nanobind/nanobind.h>

#include "datasets.h"

namespace tideflow::python {

/// Something from `tideflow._pipelines`.
nb::object pipeline_helper(const char* name);

/// Throws DTypeError for an object that is no dataset.
const PythonDataset& as_python_dataset(nb::handle object);

/// What keeps both alive. Either may be null.
nb::object both_callbacks(const nb::object& first, const nb::object& second);

/// Calls a `_pipelines.ElementCallback`.
data::ElementFunction element_function(PythonValue::Pointer callback);
/// Calls a `_pipelines.GeneratorRuns`, which it holds weakly.
data::Dataset generator_dataset(nb::handle runs);

/// From tuples and dicts of datasets, whose callbacks the caller keeps alive.
Nest datasets_from_python(nb::handle object);
/// Tensors become `TensorSpec`s.
nb::object element_spec_to_python(const Nest& spec);

void bind_iterator(nb::module_& m);
void bind_host_function(nb::module_& m);
/// Makes the threads of `prefetch` safe to drop under the interpreter lock, and at exit.
void adopt_prefetch_threads();

}  // namespace tideflow::python
