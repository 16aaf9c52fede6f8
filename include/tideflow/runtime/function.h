#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tideflow/runtime/nest.h"
#include "tideflow/runtime/nest_conversion.h"
#include "tideflow/runtime/profile.h"

namespace tideflow {

struct FunctionOptions {
  /// Names the function in errors.
  std::string name = "function";
  /// One spec per tensor argument, in flattened order; sizes may be `kUnknown`. The function is
  /// traced once for them, and other arguments throw ShapeError or DTypeError.
  std::optional<std::vector<TensorSpec>> input_signature{};
  /// When a call differs from an earlier one only in sizes, trace with those sizes unknown.
  bool reduce_retracing = false;
};

/// Code that is traced into a graph on its first call, and from then on runs optimised.
///
/// The body runs again only for arguments of another structure, dtype or shape, so its side effects
/// in the host language do not repeat; variable updates, random draws and summaries do. Tensors
/// that it captures are fixed, and variables are read at each call. A body may create variables
/// only the first time it runs. Copies share their traces, and any number of threads may call at
/// once.
class Function {
 public:
  using Body = std::function<Nest(const Nest& arguments)>;

  explicit Function(Body body, FunctionOptions options = {});

  Nest operator()(const Nest& arguments) const;

  /// The graph for these arguments as it was traced.
  std::string graph(const Nest& arguments) const;
  /// The graph for these arguments after the passes, as it runs.
  std::string optimized_graph(const Nest& arguments) const;
  /// Calls the function `calls` times, with all its effects, and times each kernel.
  Profile profile(const Nest& arguments, int calls = 10) const;
  /// How many graphs have been traced.
  std::size_t trace_count() const;

 private:
  class Cache;
  friend struct FunctionAccess;

  std::shared_ptr<Cache> cache_;
};

/// A `Function` with the parameters and result of the callable that it was made from.
template <class Result, class... Parameters>
class TypedFunction {
 public:
  TypedFunction(std::function<Result(Parameters...)> body, FunctionOptions options)
      : function_(untyped(std::move(body), std::index_sequence_for<Parameters...>()),
                  std::move(options)) {}

  Result operator()(const std::decay_t<Parameters>&... arguments) const {
    [[maybe_unused]] const Nest result = function_(pack(arguments...));
    if constexpr (!std::is_void_v<Result>) return from_nest<Result>(result);
  }

  std::string graph(const std::decay_t<Parameters>&... arguments) const {
    return function_.graph(pack(arguments...));
  }
  std::string optimized_graph(const std::decay_t<Parameters>&... arguments) const {
    return function_.optimized_graph(pack(arguments...));
  }
  Profile profile(const std::decay_t<Parameters>&... arguments, int calls = 10) const {
    return function_.profile(pack(arguments...), calls);
  }
  std::size_t trace_count() const { return function_.trace_count(); }

  /// The same function, which takes its arguments as a list.
  operator const Function&() const { return function_; }

 private:
  static Nest pack(const std::decay_t<Parameters>&... arguments) {
    return Nest::list({to_nest(arguments)...});
  }

  template <std::size_t... kIndex>
  static Function::Body untyped(std::function<Result(Parameters...)> body,
                                std::index_sequence<kIndex...> /*indices*/) {
    return [body = std::move(body)]([[maybe_unused]] const Nest& arguments) {
      if constexpr (std::is_void_v<Result>) {
        body(from_nest<std::decay_t<Parameters>>(arguments.at(kIndex))...);
        return Nest();
      } else {
        return to_nest(body(from_nest<std::decay_t<Parameters>>(arguments.at(kIndex))...));
      }
    };
  }

  Function function_;
};

/// Compiles a lambda. Its parameters and result may be of any type that `to_nest` takes.
///
///     auto step = tf::function([&](const tf::Tensor& x, bool training) { ... return loss; });
template <class Callable>
auto function(Callable body, FunctionOptions options = {}) {
  return TypedFunction(std::function(std::move(body)), std::move(options));
}

}  // namespace tideflow
