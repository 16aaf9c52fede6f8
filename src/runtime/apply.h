// How an op's public function uses its definition. This is all that `ops/` needs of the runtime.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/format.h"
#include "graph/op.h"
#include "graph/resources.h"
#include "tideflow/core/error.h"
#include "tideflow/runtime/dims.h"
#include "tideflow/runtime/tensor.h"
#include "tideflow/runtime/variable.h"

namespace tideflow {

/// Attributes as an op's function gives them: `{{"axis", axis}, {"shape", dims}}`. `Dims` become
/// `Ints`, with a placeholder and a trailing input for each size that is not known.
struct OpAttrs {
  struct Entry {
    template <class T>
      requires(!std::is_same_v<std::decay_t<T>, Dims>)
    Entry(std::string_view name, T&& value) : name(name), value(std::forward<T>(value)) {}
    Entry(std::string_view name, const Dims& dims);

    std::string_view name;
    /// So that it can be moved out of an initialiser list.
    mutable graph::Attr value;
    Tensors sizes;
  };

  OpAttrs() = default;
  OpAttrs(std::initializer_list<Entry> entries);
  OpAttrs(graph::Attrs attrs, Tensors sizes) : attrs(std::move(attrs)), sizes(std::move(sizes)) {}

  graph::Attrs attrs;
  Tensors sizes;
};

/// Runs the op, or adds it to the graph being traced, and shows it to the tapes.
Tensors apply_multi(const graph::OpDef& op, Tensors inputs, OpAttrs attrs = {});
/// The same for an op with one output. An object rather than a function, so that argument-dependent
/// lookup does not bring in `std::apply`.
inline constexpr struct {
  Tensor operator()(const graph::OpDef& op, Tensors inputs, OpAttrs attrs = {}) const {
    return std::move(apply_multi(op, std::move(inputs), std::move(attrs)).front());
  }
} apply;

/// `variable.assign(apply(op, {variable, operands...}))`, without a copy if the kernel can
/// overwrite its first input and nothing else holds the value.
void update_variable(const Variable& variable, const graph::OpDef& op, const Tensors& operands,
                     OpAttrs attrs = {});

/// Calls `function` now or, while tracing, each time that the graph runs.
Tensors call_host(graph::HostFunction function, Tensors arguments);

/// Gives the literals among `operands` the dtype of the first that is not one. If all are, they
/// take the dtype that can hold the others.
Tensors adapt_literals(Tensors operands);

/// A tensor known as `rows`. `densify` gives its dense value, and is put off for as long as nothing
/// could observe that.
Tensor make_sparse(SparseRows rows, TensorSpec spec, std::function<Tensor()> densify);

/// `vector`, remembering that it is these scalars stacked. This keeps the known sizes in
/// `shape(x)[1]` known when others are not.
Tensor with_elements(const Tensor& vector, Tensors scalars);
/// What `with_elements` was told, or nothing.
std::span<const Tensor> known_elements(const Tensor& vector);

/// For messages about a value: `the result of log in "model/head", computed from variable "w"`.
std::string describe_origin(const Tensor& tensor);

/// Leads `error` with `op` and the present name scope.
void attribute(Error& error, std::string_view op);

/// For an op's function to reject its arguments. Shape rules and kernels just throw.
template <class E, class... Arguments>
[[noreturn]] void fail(std::string_view op, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
  E error(fmt::format(format, std::forward<Arguments>(arguments)...));
  attribute(error, op);
  throw std::move(error);
}

/// Runs the body of an op that is composed of others, so that its errors lead with `op`, which the
/// user called, and not with the name of a part.
template <class Body>
auto composed(std::string_view op, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    attribute(error, op);
    throw;
  }
}

}  // namespace tideflow
