#pragma once

#include <string>

#include "tideflow/nn/tensor_function.h"

namespace tideflow {

/// What a layer applies to its result: `tf::relu`, "relu" or any function of a tensor.
class ActivationFunction : public TensorFunction {
 public:
  using TensorFunction::TensorFunction;
  /// The identity.
  ActivationFunction() : TensorFunction({}, to_option("linear")) {}
  /// By Keras's name. Throws ValueError, listing the names, for any other.
  ActivationFunction(const std::string& name);
  ActivationFunction(const char* name) : ActivationFunction(std::string(name)) {}
  ActivationFunction(Tensor (*function)(const Tensor&));
};

void read_option(const Nest& option, ActivationFunction& value);

}  // namespace tideflow
