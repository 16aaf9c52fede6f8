#include "tideflow/nn/tensor_function.h"

namespace tideflow {

Nest to_option(const TensorFunction& value) {
  return value.option_.is_none() && value.body_ ? hold(value.body_) : value.option_;
}

void read_option(const Nest& option, TensorFunction& value) {
  value.option_ = option;
  if (option.is_none()) {
    value.body_ = nullptr;
  } else if (const auto* body = held<TensorFunction::Body>(option)) {
    value.body_ = *body;
  } else if (const auto object = object_of(option)) {
    value.body_ = [object](const Tensor& x) {
      Tensor result;
      read_option(object->call({x}, Nest::dict({})), result);
      return result;
    };
  } else {
    refuse_option("a function or its name", option);
  }
}

}  // namespace tideflow
