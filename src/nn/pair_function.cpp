#include "tideflow/nn/pair_function.h"

namespace tideflow {

PairFunction::PairFunction(const Nest& function, const Config& keywords)
    : function_(function), keywords_(keywords) {
  const auto object = object_of(function);
  if (!object) refuse_option("a function of labels and predictions", function);
  body_ = [object, keywords](const Tensor& y_true, const Tensor& y_pred) {
    Tensor result;
    read_option(object->call({y_true, y_pred}, keywords), result);
    if (!result.defined()) refuse_option("a loss or metric function to return a tensor", Nest());
    return result;
  };
}

Config PairFunction::config() const {
  return merged(Nest::dict({{"fn", function_.is_none() ? hold(body_) : function_}}), keywords_);
}

}  // namespace tideflow
