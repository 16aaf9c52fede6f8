// The library's exceptions and warnings as Python's, and Python's signals as its interrupts.

#include <atomic>
#include <cstdint>
#include <cstring>
#include <exception>
#include <new>
#include <string>
#include <utility>

#include "bindings.h"
#include "tideflow/core/error.h"
#include "tideflow/data/iterator.h"
#include "tideflow/runtime/traces.h"

namespace tideflow::python {
namespace {

template <class Kind>
bool is(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

/// The class in `tideflow.errors`.
const char* class_name(const Error& error) {
  if (is<data::OutOfRangeError>(error)) return "OutOfRangeError";
  if (is<DTypeError>(error)) return "DTypeError";
  if (is<IndexError>(error)) return "InvalidIndexError";
  if (is<NumericsError>(error)) return "NumericsError";
  if (is<ValueError>(error)) return "InvalidArgumentError";
  if (is<TracingError>(error)) return "TracingError";
  if (is<StateError>(error)) return "FailedPreconditionError";
  if (is<AllocationError>(error)) return "ResourceExhaustedError";
  if (is<NotFoundError>(error)) return "NotFoundError";
  if (is<DataLossError>(error)) return "DataLossError";
  if (is<FileError>(error)) return "FileError";
  return "OpError";
}

/// Messages quote paths and string tensors, which need not be UTF-8.
nb::object decoded(const char* text) {
  const auto size = static_cast<Py_ssize_t>(std::strlen(text));
  return nb::steal(PyUnicode_DecodeUTF8(text, size, "backslashreplace"));
}

void set_error(const char* class_name, const char* message) {
  const nb::object type = nb::module_::import_("tideflow.errors").attr(class_name);
  PyErr_SetObject(type.ptr(), decoded(message).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    set_error(class_name(error), error.what());
  } catch (const std::bad_alloc&) {
    set_error("ResourceExhaustedError", "out of memory");
  }
}

/// A warning that a filter has made an error. A destructor that warns must swallow it, and it is
/// then reported as Python reports an error in `__del__`.
class RaisedWarning : public nb::python_error {
 public:
  explicit RaisedWarning(nb::python_error&& error) : nb::python_error(std::move(error)) {}
  RaisedWarning(const RaisedWarning&) = default;
  RaisedWarning& operator=(const RaisedWarning&) = delete;
  ~RaisedWarning() override {
    if (!value()) return;
    const HeldGil gil;
    discard_as_unraisable("a destructor of Tideflow's");
  }
};

void forward_warning(const std::string& message) {
  const HeldGil gil;
  // Only a destructor runs while an exception is in flight, which is then why its value is unused.
  if (PyErr_Occurred() != nullptr) return;
  try {
    nb::module_::import_("warnings").attr("warn")(decoded(message.c_str()));
  } catch (nb::python_error& error) {
    throw RaisedWarning(std::move(error));
  }
}

/// Only this thread runs signal handlers, so the others need not wait for the lock to look.
std::atomic<std::uint64_t> main_thread = 0;

void find_main_thread() {
  const nb::object thread = nb::module_::import_("threading").attr("main_thread")();
  main_thread = nb::cast<std::uint64_t>(thread.attr("ident"));
}

void check_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const HeldGil gil;
  if (PyErr_CheckSignals() != 0) nb::raise_python_error();
}

}  // namespace

void raise_error(const char* class_name, const char* message) {
  set_error(class_name, message);
  nb::raise_python_error();
}

void restore_current_exception() noexcept {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

void bind_errors() {
  nb::register_exception_translator(translate);
  set_warning_handler(forward_warning);
  find_main_thread();
  nb::module_::import_("os").attr("register_at_fork")("after_in_child"_a =
                                                          nb::cpp_function(find_main_thread));
  set_interrupt_check(check_signals);
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([] { set_warning_handler(nullptr); }));
}

}  // namespace tideflow::python
