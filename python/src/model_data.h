// Between the data of Python programs and what a model reads.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "tideflow/train/model_options.h"

namespace tideflow::python {

namespace nb = nanobind;

/// A function or a class of `tideflow/keras/_training.py`.
nb::object training_helper(const char* name);

/// Arrays, lists of numbers, and lists, tuples and dicts of those. As in Keras, NumPy's float64
/// becomes `floats`.
Nest arrays_from_python(nb::handle object, DType floats);
/// With a NumPy array for each tensor.
nb::object arrays_to_python(const Nest& nest);

ClassWeights class_weights_from_python(nb::handle weights);

/// `Examples`, and what keeps them readable. It ends under the interpreter lock.
struct PythonExamples {
  /// From arrays, or from a dataset, a `PyDataset` or a generator and no `y`.
  static PythonExamples of(nb::handle x, nb::handle y, DType floats);
  /// The same from `validation_data`, which may be None or (x, y, sample_weight).
  static PythonExamples packed(nb::handle data, DType floats);

  Examples examples;
  std::unique_ptr<BatchSequence> sequence{};
};

}  // namespace tideflow::python
