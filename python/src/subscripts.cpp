#include "subscripts.h"

#include <algorithm>

namespace tideflow::python {
namespace {

Index index_from_python(nb::handle object) {
  if (PyLong_CheckExact(object.ptr())) return from_python<std::int64_t>(object);
  if (object.is_none()) return kNewAxis;
  if (object.is(Py_Ellipsis)) return kEllipsis;
  if (PySlice_Check(object.ptr())) {
    const auto part = [&](const char* name) {
      return from_python<std::optional<Dim>>(object.attr(name));
    };
    return Slice{part("start"), part("stop"), part("step").value_or(1)};
  }
  const auto positions = from_python<Tensor>(object);
  const bool is_empty_list = PyList_Check(object.ptr()) && positions.shape().size() == 0;
  return is_empty_list ? positions.adapted_to(int32) : positions;
}

bool is_basic_index(nb::handle object) {
  if (object.is_none() || object.is(Py_Ellipsis) || PySlice_Check(object.ptr())) return true;
  const auto position = from_python<Tensor>(object);
  return position.rank() == 0 && is_integer(position.dtype());
}

/// TensorFlow reads `x[[0, 1]]` as `x[0, 1]`, where NumPy would gather two rows.
bool has_one_index_per_axis(nb::handle key) {
  if (!PyList_Check(key.ptr())) return PyTuple_Check(key.ptr());
  return std::all_of(key.begin(), key.end(), is_basic_index);
}

}  // namespace

Indices From<Indices>::python(nb::handle object) {
  if (!has_one_index_per_axis(object)) return {index_from_python(object)};
  Indices indices;
  for (const nb::handle index : object) indices.push_back(index_from_python(index));
  return indices;
}

}  // namespace tideflow::python
