#include "arguments.h"

#include <cstddef>

#include "tideflow/core/error.h"

namespace tideflow::python {
namespace {

template <class T, class Convert>
std::vector<T> converted_elements(nb::handle object, const Convert& convert) {
  std::vector<T> values;
  const auto take = [&](const auto& elements) {
    values.reserve(elements.size());
    for (const nb::handle element : elements) values.push_back(convert(element));
  };
  // Converting can run code that changes a list, so only a tuple is read where it lies.
  if (PyTuple_CheckExact(object.ptr())) {
    take(nb::borrow<nb::tuple>(object));
  } else {
    take(elements_of(object));
  }
  return values;
}

}  // namespace

void throw_expected(std::string_view what, nb::handle object) {
  constexpr std::size_t kLongest = 60;
  std::string text = nb::repr(object).c_str();
  if (text.size() > kLongest) text = text.substr(0, kLongest) + "...";
  throw DTypeError("expected " + std::string(what) + ", but got " + text + " of type " +
                   nb::inst_name(object).c_str() + ".");
}

bool is_tensor_or_variable(nb::handle object) {
  return as_tensor(object) != nullptr || as_variable(object) != nullptr;
}

bool is_list_or_tuple(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

bool is_container(nb::handle object) {
  return is_list_or_tuple(object) || PyDict_Check(object.ptr());
}

std::string class_name_of(nb::handle object) {
  return from_python<std::string>(object.type().attr("__name__"));
}

Variables variables_from_python(nb::handle objects) {
  Variables variables;
  for (const nb::handle object : objects) variables.push_back(from_python<Variable>(object));
  return variables;
}

nb::list elements_of(nb::handle object) {
  // Iterating throws if the first size is unknown, which must not pass for a scalar.
  const Tensor* tensor = as_tensor(object);
  if (tensor != nullptr && tensor->rank() > 0) return nb::list(object);
  // Arrays have a length only if they have an axis.
  if (!PyLong_Check(object.ptr()) && !PyUnicode_Check(object.ptr())) {
    if (PyObject_Length(object.ptr()) >= 0) return nb::list(object);
    PyErr_Clear();
  }
  nb::list only;
  only.append(object);
  return only;
}

bool From<bool>::python(nb::handle object) {
  if (object.is_none()) return false;
  if (!PyLong_Check(object.ptr()) && !nb::hasattr(object, "dtype")) {
    throw_expected("True or False", object);
  }
  return static_cast<bool>(nb::bool_(object));
}

std::int64_t From<std::int64_t>::python(nb::handle object) {
  if (PyIndex_Check(object.ptr()) == 0) throw_expected("an integer", object);
  int overflow = 0;
  const std::int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow != 0) {
    throw ValueError("the integer " + std::string(nb::repr(object).c_str()) +
                     " does not fit in int64. Write it as a float.");
  }
  if (value == -1 && PyErr_Occurred() != nullptr) nb::raise_python_error();
  return value;
}

double From<double>::python(nb::handle object) {
  if (PyNumber_Check(object.ptr()) == 0) throw_expected("a number", object);
  return static_cast<double>(nb::float_(object));
}

std::string From<std::string>::python(nb::handle object) {
  if (PyBytes_Check(object.ptr())) {
    const auto bytes = nb::borrow<nb::bytes>(object);
    return {bytes.c_str(), bytes.size()};
  }
  if (!PyUnicode_Check(object.ptr())) throw_expected("a string", object);
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (text == nullptr) nb::raise_python_error();
  return {text, static_cast<std::size_t>(size)};
}

DType From<DType>::python(nb::handle object) {
  const nb::object dtype = nb::module_::import_("tideflow.dtypes").attr("as_dtype")(object);
  return dtype_named(from_python<std::string>(dtype.attr("name")));
}

Shape From<Shape>::python(nb::handle object) {
  return converted_elements<std::int64_t>(object, [](nb::handle size) {
    return size.is_none() ? kUnknown : from_python<std::int64_t>(size);
  });
}

TensorSpec From<TensorSpec>::python(nb::handle object) {
  return {from_python<Shape>(object.attr("shape")), from_python<DType>(object.attr("dtype"))};
}

Ints From<Ints>::python(nb::handle object) {
  return converted_elements<std::int64_t>(object, from_python<std::int64_t>);
}

Axes From<Axes>::python(nb::handle object) {
  return object.is_none() ? Axes(kAllAxes) : Axes(from_python<Ints>(object));
}

Dim From<Dim>::python(nb::handle object) {
  if (object.is_none()) {
    throw ShapeError(
        "a size is None. For a size that is unknown while tracing, use tf.shape(x)[axis] in "
        "place of x.shape[axis].");
  }
  if (!PyLong_Check(object.ptr()) && is_tensor_or_variable(object)) {
    return from_python<Tensor>(object);
  }
  return from_python<std::int64_t>(object);
}

Dims From<Dims>::python(nb::handle object) {
  return converted_elements<Dim>(object, from_python<Dim>);
}

Padding From<Padding>::python(nb::handle object) {
  return padding_named(from_python<std::string>(object));
}

Variable From<Variable>::python(nb::handle object) {
  if (const Variable* variable = as_variable(object)) return *variable;
  throw_expected("a tf.Variable", object);
}

Tensors From<Tensors>::python(nb::handle object) {
  return converted_elements<Tensor>(object, [](nb::handle item) {
    return item.is_none() ? Tensor() : from_python<Tensor>(item);
  });
}

}  // namespace tideflow::python
