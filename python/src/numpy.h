// Arrays in and out, through the buffer protocol and DLPack.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <optional>

#include "tideflow/runtime/tensor.h"

namespace tideflow::python {

namespace nb = nanobind;

nb::handle numpy();

/// Whether NumPy would take the object as an array rather than as a sequence.
bool is_array(nb::handle object);

/// The elements of an array, shared if nothing can change them and copied otherwise. Gives nothing
/// for arrays of text or objects, and throws DTypeError for other dtypes that tensors lack.
std::optional<Array> import_array(nb::handle object);

/// The array as NumPy casts it towards `dtype`, which may turn floats into integers as TensorFlow
/// does. Integers are only widened, so that `Array::converted` can refuse those that do not fit.
nb::object cast_array(nb::handle object, DType dtype);

/// Shares the memory of a DLPack capsule, or of an object with `__dlpack__`, if its layout allows.
Array import_dlpack(nb::handle object);

/// One element, as a Python number or bytes.
nb::object element(const Array& array, std::size_t index);

/// A writable copy. Rank 0 gives a NumPy scalar, or bytes for a string.
nb::object to_numpy(const Tensor& tensor);

/// NumPy's `__array__`: a read-only view, unless a copy is wanted or needed.
nb::object to_numpy_view(const Tensor& tensor, nb::handle dtype, nb::handle copy);

/// The buffer protocol of `tf.Tensor`, which is read-only.
int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept;
void release_buffer(PyObject* self, Py_buffer* view) noexcept;

}  // namespace tideflow::python
