// What the bindings of `compat.v1` share. They are plain functions, to which the package gives
// TensorFlow's signatures.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "configs.h"
#include "files.h"
#include "nests.h"
#include "tideflow/compat/gradients.h"
#include "tideflow/compat/session.h"
#include "tideflow/compat/variable_scope.h"

namespace tideflow::python {

using Texts = std::vector<std::string>;

/// Nested tensors. Plain numbers become tensors too.
TIDEFLOW_ARGUMENT(Nest, "typing.Any");
TIDEFLOW_ARGUMENT(Variables, "collections.abc.Iterable[tideflow.Variable]");
TIDEFLOW_ARGUMENT(Texts, "collections.abc.Iterable[str]");
TIDEFLOW_ARGUMENT(v1::GradientSource, "typing.Any");
TIDEFLOW_ARGUMENT(std::vector<v1::GradientSource>, "typing.Any");
/// A list of pairs of a tensor and its value.
TIDEFLOW_ARGUMENT(v1::Feeds, "typing.Any");
/// None, a bool or `AUTO_REUSE`.
TIDEFLOW_ARGUMENT(v1::Reuse, "object");
TIDEFLOW_ARGUMENT(Initializer, "object");
TIDEFLOW_ARGUMENT(Regularizer, "object");
TIDEFLOW_ARGUMENT(Constraint, "object");

/// Converts each item of an iterable.
template <class T>
std::vector<T> all_from_python(nb::handle items) {
  std::vector<T> all;
  for (const nb::handle item : items) all.push_back(from_python<T>(item));
  return all;
}

/// A Python function, which C++ may call and drop without the interpreter lock.
struct Callee {
  explicit operator bool() const { return function != nullptr; }

  /// `convert` gets the result, while the lock is held.
  template <class Convert, class... Arguments>
  auto with(const Convert& convert, const Arguments&... arguments) const {
    const HeldGil gil;
    return convert(function->object()(as_argument(arguments)...));
  }
  template <class Result = void, class... Arguments>
  Result call(const Arguments&... arguments) const {
    const auto convert = [](const nb::object& result) {
      if constexpr (!std::is_void_v<Result>) return from_python<Result>(result);
    };
    return with(convert, arguments...);
  }

  static nb::object as_argument(const Nest& nest) { return nest_to_python(nest); }
  static nb::object as_argument(const auto& value) { return nb::cast(value, nb::rv_policy::copy); }

  /// Null for None.
  PythonValue::Pointer function;
};
TIDEFLOW_ARGUMENT(Callee, "typing.Any");

/// The tensors and variables in nested arguments, as a list. All else is left out.
Nest graph_elements_in(nb::handle arguments);
/// Nested tensors, variables and names.
Nest fetches_from_python(nb::handle fetches);
/// With NumPy's values for the tensors.
nb::object fetched_to_python(const Nest& results);
/// For `v1::ImportOptions`.
std::map<std::string, Tensor> input_map_of(const Texts& names, const Tensors& tensors);

/// The method `run` of a session, or of a monitored one.
template <class Session>
Any run_from_python(Session& session, nb::handle fetches, Like<v1::Feeds> feeds) {
  const Nest wanted = fetches_from_python(fetches);
  const v1::Feeds given = *feeds;
  return fetched_to_python(without_gil([&] { return session.run(wanted, given); }));
}

/// Whether `From` converts it. nanobind converts any other parameter.
template <class T>
constexpr bool kIsConverted = requires { From<T>::kName; };
template <class T>
constexpr bool kIsConverted<std::optional<T>> = kIsConverted<T>;

template <class T>
struct Parameter {
  using Given = T;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): nanobind owns it during the call.
  static T get(T value) { return value; }
};
template <class T>
  requires kIsConverted<std::decay_t<T>>
struct Parameter<T> {
  using Given = Like<std::decay_t<T>>;
  static std::decay_t<T> get(Given value) { return *value; }
};

/// A class whose objects Python only passes from one function to another.
template <class T>
void def_opaque(nb::module_& m, const char* name) {
  const nb::class_<T> type(m, name);
}

/// A function or a method that takes positional arguments, any of which may be None, and runs
/// without the interpreter lock.
template <class Scope, class Result, class... Parameters>
void def_call(Scope& scope, const char* name, Result (*function)(Parameters...)) {
  const auto bound = [function](typename Parameter<Parameters>::Given... arguments) {
    const auto run = [&](auto&&... values) {
      return without_gil([&] { return function(values...); });
    };
    if constexpr (std::is_same_v<Result, Nest>) {
      return Any(nest_to_python(run(Parameter<Parameters>::get(arguments)...)));
    } else {
      return run(Parameter<Parameters>::get(arguments)...);
    }
  };
  constexpr std::size_t kNamed =
      sizeof...(Parameters) - (std::is_same_v<Scope, nb::module_> ? 0 : 1);
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    scope.def(name, bound, (static_cast<void>(kIndex), nb::arg().none())...);
  }(std::make_index_sequence<kNamed>());
}

void bind_v1_graphs(nb::module_& m);
void bind_v1_sessions(nb::module_& m);
void bind_v1_variables(nb::module_& m);
void bind_v1_layers(nb::module_& m);
void bind_v1_recurrent(nb::module_& m);
void bind_v1_summaries(nb::module_& m);
void bind_v1_training(nb::module_& m);
void bind_v1_hooks(nb::module_& m);
void bind_v1_estimator(nb::module_& m);

}  // namespace tideflow::python
