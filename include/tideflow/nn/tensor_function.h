#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include "tideflow/runtime/config.h"

namespace tideflow {

/// A function of one tensor that remembers how it was given, for the config of its layer.
/// Activations, regularizers and constraints are such.
class TensorFunction {
 public:
  using Body = std::function<Tensor(const Tensor&)>;

  /// No function.
  TensorFunction() = default;
  /// `option` is what `read_option` would make it from. None leaves it without a plain form.
  TensorFunction(Body body, Nest option) : body_(std::move(body)), option_(std::move(option)) {}
  template <class F>
    requires(!std::derived_from<F, TensorFunction> && std::invocable<F&, const Tensor&>)
  TensorFunction(F body) : body_(std::move(body)) {}

  explicit operator bool() const { return body_ != nullptr; }
  /// With no function, `x` itself.
  Tensor operator()(const Tensor& x) const { return body_ ? body_(x) : x; }

  friend Nest to_option(const TensorFunction& value);
  /// From None or an object. The subclasses take names too.
  friend void read_option(const Nest& option, TensorFunction& value);

 private:
  Body body_;
  Nest option_;
};

}  // namespace tideflow
