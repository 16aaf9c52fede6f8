// Python objects that C++ code holds, how the garbage collector finds them, and the interpreter
// lock that guards them.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string>

#include "tideflow/runtime/nest.h"

namespace tideflow::python {

namespace nb = nanobind;

/// A reference to a Python object. Unlike `nb::object` it may be compared and dropped without the
/// interpreter lock, which it takes when it must.
class PythonValue final : public HostValue {
 public:
  using Pointer = std::shared_ptr<const PythonValue>;

  static Pointer strong(nb::handle object);
  /// Weak if the object equals only itself and allows that, so that a cache does not keep it alive.
  static Pointer key(nb::handle object);

  PythonValue(nb::object held, bool is_weak) : held_(held.release()), is_weak_(is_weak) {}
  ~PythonValue() override;
  PythonValue(const PythonValue&) = delete;
  PythonValue& operator=(const PythonValue&) = delete;

  /// None once a weakly held object has died. Needs the lock.
  nb::object object() const;
  /// What this has a count of: the object, or the weak reference to it.
  PyObject* held() const { return held_.ptr(); }

  bool equals(const HostValue& other) const override;
  std::string describe() const override;
  bool expired() const override;

 private:
  nb::handle held_;
  bool is_weak_;
};

/// Reports a value to the collector for as long as some C++ object holds it.
class Observed {
 public:
  explicit Observed(const PythonValue::Pointer& value) : value_(value), held_(value->held()) {}

  bool expired() const { return value_.expired(); }
  bool is(const PythonValue::Pointer& value) const {
    return !value_.owner_before(value) && !value.owner_before(value_);
  }
  int traverse(visitproc visit, void* arg) const { return expired() ? 0 : visit(held_, arg); }

 private:
  std::weak_ptr<const PythonValue> value_;
  PyObject* held_;
};

/// The type slots through which the collector calls `T::traverse` and `T::clear`.
template <class T>
nb::type_slots collector_slots() {
  constexpr traverseproc kTraverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    return nb::inst_ready(self) ? nb::inst_ptr<T>(self)->traverse(visit, arg) : 0;
  };
  constexpr inquiry kClear = [](PyObject* self) {
    if (nb::inst_ready(self)) nb::inst_ptr<T>(self)->clear();
    return 0;
  };
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(kTraverse)},
                                      {Py_tp_clear, reinterpret_cast<void*>(kClear)},
                                      {0, nullptr}};
  return slots;
}

/// Sleeps until the process ends.
[[noreturn]] void wait_for_exit();

/// Runs a call of Python's C API that takes the interpreter lock, or may let go of it. At exit
/// Python ends a daemon thread by unwinding it from there. That would abort the process in the
/// frames above, so the thread waits for the end instead.
template <class Call>
auto or_wait_for_exit(const Call& call) noexcept {
  try {
    if (nb::is_alive()) return call();
  } catch (...) {
    wait_for_exit();  // Leaving the handler would abort too.
  }
  wait_for_exit();
}

/// Holds the interpreter lock while it lives. Unlike nanobind's guard, it is safe on a thread that
/// outlives the interpreter.
class HeldGil {
 public:
  HeldGil();
  ~HeldGil();
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;

 private:
  PyGILState_STATE outer_;
  bool began_before_exit_;
};

/// Releases the interpreter lock while it lives.
class ReleasedGil {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ~ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

 private:
  PyThreadState* thread_;
};

/// Runs `work` with the interpreter lock released. Any call into the library that computes or may
/// wait goes through this, because the thread that it waits for may need the lock.
template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil release;
  return work();
}

/// `function(arguments...)`, for the calls in which a daemon thread spends its time. If the
/// interpreter ends meanwhile, the caller's objects are not dropped without the lock.
template <class... Arguments>
nb::object call_python(nb::handle function, const Arguments&... arguments) {
  const nb::tuple packed = nb::make_tuple(arguments...);
  PyObject* result =
      or_wait_for_exit([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (result == nullptr) nb::raise_python_error();
  return nb::steal(result);
}

/// Gives up one count of an object, on any thread, and even after the interpreter has ended.
void drop_reference(nb::handle object) noexcept;

}  // namespace tideflow::python
