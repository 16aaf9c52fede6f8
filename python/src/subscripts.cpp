#include "subscripts.h"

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

}  // namespace

Indices From<Indices>::python(nb::handle object) {
  if (!PyTuple_Check(object.ptr())) return {index_from_python(object)};
  Indices indices;
  for (const nb::handle index : object) indices.push_back(index_from_python(index));
  return indices;
}

}  // namespace tideflow::python
