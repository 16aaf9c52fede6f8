#include "python_value.h"

#include <unistd.h>

namespace tideflow::python {

PythonValue::Pointer PythonValue::strong(nb::handle object) {
  return std::make_shared<const PythonValue>(nb::borrow(object), false);
}

PythonValue::Pointer PythonValue::key(nb::handle object) {
  PyTypeObject* type = Py_TYPE(object.ptr());
  const bool equals_only_itself = type->tp_richcompare == PyBaseObject_Type.tp_richcompare;
  if (!equals_only_itself || !PyType_SUPPORTS_WEAKREFS(type)) return strong(object);
  return std::make_shared<const PythonValue>(nb::weakref(object), true);
}

PythonValue::~PythonValue() {
  if (!nb::is_alive()) return;
  if (const nb::gil_scoped_acquire gil; gil) held_.dec_ref();
}

nb::object PythonValue::object() const { return is_weak_ ? held_() : nb::borrow(held_); }

bool PythonValue::equals(const HostValue& other) const {
  const auto* that = dynamic_cast<const PythonValue*>(&other);
  if (that == nullptr) return false;
  // Python shares one plain weak reference per object, so this also settles the weak case.
  if (held_.is(that->held_)) return true;
  if (is_weak_ || that->is_weak_) return false;

  const nb::gil_scoped_acquire gil;
  if (!held_.type().is(that->held_.type())) return false;
  const int equal = PyObject_RichCompareBool(held(), that->held(), Py_EQ);
  // Objects that hold arrays cannot say whether they are equal. Tracing again is always right.
  if (equal < 0) PyErr_Clear();
  return equal > 0;
}

std::string PythonValue::describe() const {
  const nb::gil_scoped_acquire gil;
  return nb::repr(object()).c_str();
}

bool PythonValue::expired() const {
  if (!is_weak_) return false;
  const nb::gil_scoped_acquire gil;
  return object().is_none();
}

ReleasedGil::~ReleasedGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // At exit Python ends a daemon thread by unwinding it, which here would abort the process.
    while (true) pause();
  }
}

}  // namespace tideflow::python
