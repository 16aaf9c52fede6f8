// Between Python and datasets.
#pragma once

#include <nanobind/nanobind.h>

#include <utility>

#include "bindings.h"
#include "tideflow/data/dataset.h"

namespace tideflow::python {

/// What a `tf.data.Dataset` holds. A source's class, such as `TextLineDataset`, derives from it.
///
/// Pipelines share their stages, so the collector could not tell who owns a Python function that a
/// stage calls. Stages therefore hold such functions weakly, and Python objects keep them alive.
struct PythonDataset {
  explicit PythonDataset(data::Dataset dataset, nb::object callbacks = {})
      : dataset(std::move(dataset)), callbacks(std::move(callbacks)) {}

  /// A dataset that was made from this one, and calls no other Python.
  PythonDataset with(data::Dataset derived) const {
    return PythonDataset(std::move(derived), callbacks);
  }

  int traverse(visitproc visit, void* arg) const {
    Py_VISIT(callbacks.ptr());
    return 0;
  }
  void clear() { callbacks.reset(); }

  data::Dataset dataset;
  /// Null if it calls no Python.
  nb::object callbacks;
};

bool is_dataset(nb::handle object);
/// Throws DTypeError for any other object. The result keeps alive all that it calls.
data::Dataset dataset_from_python(nb::handle object);
nb::object dataset_to_python(data::Dataset dataset);

/// As in TensorFlow, tuples and dicts are structure, and a list is a tensor.
Nest element_from_python(nb::handle object);
/// The lists of the nest become tuples.
nb::object element_to_python(const Nest& element);

}  // namespace tideflow::python
