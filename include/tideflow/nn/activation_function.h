#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <utility>

#include "tideflow/runtime/tensor.h"

namespace tideflow {

/// What a layer applies to its result: `tf::relu`, "relu" or any function of a tensor.
class ActivationFunction {
 public:
  /// The identity.
  ActivationFunction() = default;
  /// By Keras's name. Throws ValueError, listing the names, for any other.
  ActivationFunction(const std::string& name);
  ActivationFunction(const char* name) : ActivationFunction(std::string(name)) {}
  ActivationFunction(Tensor (*function)(const Tensor&)) : function_(function) {}
  template <class F>
    requires(!std::same_as<F, ActivationFunction> && std::invocable<F&, const Tensor&>)
  ActivationFunction(F function) : function_(std::move(function)) {}

  Tensor operator()(const Tensor& x) const { return function_ ? function_(x) : x; }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

}  // namespace tideflow
