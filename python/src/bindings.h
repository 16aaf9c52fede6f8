// What the files of bindings share.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "arguments.h"
#include "casters.h"
#include "graph_mode.h"
#include "python_value.h"
#include "tideflow/runtime/context.h"

namespace tideflow::python {

using namespace nb::literals;

/// A result that the stubs annotate as `Any`.
using Any = nb::typed<nb::object, nb::any>;
using OptionalTensor = std::optional<Tensor>;
using OptionalDType = std::optional<DType>;
using OptionalInt = std::optional<std::int64_t>;
using OptionalName = std::optional<std::string>;

inline constexpr nb::call_guard<ReleasedGil> kReleaseGil;

void bind_errors();
void bind_context(nb::module_& m);
void bind_tensor(nb::module_& m);
void bind_variable(nb::module_& m);
/// Gives a class whose instances convert to tensors their operators and conversions.
void bind_operators(nb::handle type);
void bind_function(nb::module_& m);
void bind_autodiff(nb::module_& m);
void bind_composed_ops(nb::module_ core);

// Each of these fills a submodule, which the package places at TensorFlow's paths.
void bind_control(nb::module_ m);
void bind_math(nb::module_ m);
void bind_reductions(nb::module_ m);
void bind_measures(nb::module_ m);
void bind_numpy_ops(nb::module_ m);
void bind_linalg(nb::module_ m);
void bind_arrays(nb::module_ m);
void bind_indexing(nb::module_ m);
void bind_nn(nb::module_ m);
void bind_activations(nb::module_ m);
void bind_random(nb::module_ m);
void bind_random_colors(nb::module_ m);
void bind_weight_options(nb::module_ m);
void bind_layers(nb::module_ m);
void bind_recurrent(nb::module_ m);
void bind_seq2seq(nb::module_ m);
void bind_optimizers(nb::module_ m);
void bind_summary(nb::module_ m);
void bind_io(nb::module_ m);
void bind_general_layers(nb::module_ m);
void bind_losses(nb::module_ m);
void bind_metrics(nb::module_ m);
void bind_schedules(nb::module_ m);
void bind_datasets(nb::module_ m);
void bind_file_datasets(nb::module_ m);
void bind_strings(nb::module_ m);
void bind_lookup(nb::module_ m);
void bind_text_layers(nb::module_ m);
void bind_callbacks(nb::module_ m);
void bind_networks(nb::module_ m);
void bind_models(nb::module_ m);
void bind_sequential(const nb::module_& m);
void bind_factorizations(nb::module_ m);
void bind_estimators(nb::module_ m);
void bind_saved_model(nb::module_ m);
void bind_distribute(nb::module_ m);
void bind_federated(nb::module_ m);
void bind_agents(nb::module_ m);
void bind_v1(nb::module_ m);

void bind_module(nb::module_& m);
void bind_layer(nb::module_& m);
void bind_checkpoint(nb::module_& m);

/// From a `tf.VariableAggregation`, its name or None.
Aggregation aggregation_from_python(nb::handle choice);

/// Raises the class of this name from `tideflow.errors`.
[[noreturn]] void raise_error(const char* class_name, const char* message);

/// For an argument of TensorFlow's that Tideflow accepts only at its default.
void require_default(bool is_default, const char* argument);

/// A `with` block. It makes one of the library's scope objects on entry, and ends it on exit.
struct Scope {
  std::function<std::shared_ptr<void>()> open;
  /// What `with ... as` gives. By default the path of the name scope.
  PythonValue::Pointer result{};

  template <class T, class... Arguments>
  static Scope of(const Arguments&... arguments) {
    return {[=] { return std::make_shared<T>(arguments...); }};
  }
};

/// While it lives, the interpreter lock is released and an op's `name=` is a name scope.
class OpCall {
 public:
  explicit OpCall(const OptionalName& name);
  ~OpCall();
  OpCall(const OpCall&) = delete;
  OpCall& operator=(const OpCall&) = delete;

 private:
  ReleasedGil release_;
  std::optional<NameScope> scope_;
};

/// `op` with its parameters converted by `From`, and with TensorFlow's `name=` after them.
template <class Result, class... Parameters>
struct BoundOp {
  /// An op that returns nothing is an operation in a graph.
  using Returned = std::conditional_t<std::is_void_v<Result>, Any, Result>;
  static constexpr bool kGivesTensors =
      std::is_void_v<Result> || std::is_same_v<Result, Tensor> || std::is_same_v<Result, Tensors>;

  Returned operator()(Like<std::decay_t<Parameters>>... arguments, Like<OptionalName> name) const {
    if constexpr (kGivesTensors) {
      if (may_build_graph()) [[unlikely]] {
        return returned(add_to_graph(*this, nb::make_tuple(arguments.object...), *name));
      }
    }
    if constexpr (std::is_void_v<Result>) {
      run(*name, *arguments...);
      return nb::none();
    } else {
      return run(*name, *arguments...);
    }
  }

  Result run(const OptionalName& name, const std::decay_t<Parameters>&... values) const {
    const OpCall call(name);
    return op(values...);
  }

  template <std::size_t... kIndex>
  Tensors on_objects(const nb::tuple& objects, std::index_sequence<kIndex...> /*all*/) const {
    if constexpr (std::is_void_v<Result>) {
      run({}, from_python<std::decay_t<Parameters>>(objects[kIndex])...);
      return {};
    } else {
      return {run({}, from_python<std::decay_t<Parameters>>(objects[kIndex])...)};
    }
  }

  operator OpOnObjects() const {
    return [self = *this](const nb::tuple& objects) {
      return self.on_objects(objects, std::index_sequence_for<Parameters...>());
    };
  }

  static Returned returned(Tensors results) {
    if constexpr (std::is_void_v<Result>) {
      return results.empty() ? nb::none() : nb::cast(results[0]);
    } else if constexpr (std::is_same_v<Result, Tensor>) {
      return results[0];
    } else {
      return results;
    }
  }

  Result (*op)(Parameters...);
};

/// Ops of one signature share their code, so pass lambdas as function pointers: `+[](...) {...}`.
template <class Result, class... Parameters, class... Names>
void def_op(nb::module_& m, const char* name, Result (*op)(Parameters...), const char* doc,
            const Names&... parameters) {
  m.def(name, BoundOp<Result, Parameters...>{op}, parameters..., "name"_a = nb::none(), doc);
}

/// A row in a table of ops that share their parameters.
template <class... Parameters>
struct Op {
  const char* name;
  Tensor (*function)(Parameters...);
  const char* doc;
};
using UnaryOp = Op<const Tensor&>;
using BinaryOp = Op<const Tensor&, const Tensor&>;

}  // namespace tideflow::python
