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

PythonValue::~PythonValue() { drop_reference(held_); }

nb::object PythonValue::object() const { return is_weak_ ? held_() : nb::borrow(held_); }

bool PythonValue::equals(const HostValue& other) const {
  const auto* that = dynamic_cast<const PythonValue*>(&other);
  if (that == nullptr) return false;
  // Python shares one plain weak reference per object, so this also settles the weak case.
  if (held_.is(that->held_)) return true;
  if (is_weak_ || that->is_weak_) return false;

  const HeldGil gil;
  if (!held_.type().is(that->held_.type())) return false;
  const int equal = PyObject_RichCompareBool(held(), that->held(), Py_EQ);
  // Objects that hold arrays cannot say whether they are equal. Tracing again is always right.
  if (equal < 0) PyErr_Clear();
  return equal > 0;
}

std::string PythonValue::describe() const {
  const HeldGil gil;
  return nb::repr(object()).c_str();
}

bool PythonValue::expired() const {
  if (!is_weak_) return false;
  const HeldGil gil;
  return object().is_none();
}

void wait_for_exit() {
  while (true) pause();
}

HeldGil::HeldGil()
    : outer_(or_wait_for_exit(PyGILState_Ensure)), began_before_exit_(Py_IsInitialized() != 0) {}

HeldGil::~HeldGil() {
  // Python has then taken the lock from this thread, and is unwinding it.
  if (began_before_exit_ && Py_IsInitialized() == 0) wait_for_exit();
  PyGILState_Release(outer_);
}

ReleasedGil::~ReleasedGil() {
  or_wait_for_exit([&] { PyEval_RestoreThread(thread_); });
}

void drop_reference(nb::handle object) noexcept {
  if (!nb::is_alive()) return;
  const HeldGil gil;
  or_wait_for_exit([&] { object.dec_ref(); });
}

}  // namespace tideflow::python
