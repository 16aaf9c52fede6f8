#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include "tideflow/runtime/config.h"

namespace tideflow {

/// A function of labels and predictions, such as a loss for each example. Like a `TensorFunction`
/// it remembers how it was given.
class PairFunction {
 public:
  using Body = std::function<Tensor(const Tensor& y_true, const Tensor& y_pred)>;

  /// No function.
  PairFunction() = default;
  template <class F>
    requires(!std::same_as<F, PairFunction> && !std::derived_from<F, Module> &&
             std::is_invocable_r_v<Tensor, F&, const Tensor&, const Tensor&>)
  PairFunction(F body) : body_(std::move(body)) {}
  /// Calls an `Object` with the two tensors, and with the dict `keywords`.
  PairFunction(const Nest& function, const Config& keywords);

  explicit operator bool() const { return body_ != nullptr; }
  Tensor operator()(const Tensor& y_true, const Tensor& y_pred) const {
    return body_(y_true, y_pred);
  }

  /// The entry "fn", and the keywords.
  Config config() const;

 private:
  Body body_;
  Nest function_;
  Config keywords_ = Nest::dict({});
};

}  // namespace tideflow
