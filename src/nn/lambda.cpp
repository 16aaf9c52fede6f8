#include "tideflow/nn/lambda.h"

#include "runtime/apply.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/runtime/mask.h"

namespace tideflow {
namespace {

template <class Function>
Function function_held_by(const Nest& option) {
  if (option.is_none()) return {};
  const auto* function = held<Function>(option);
  if (function == nullptr) refuse_option("a C++ function", option);
  return *function;
}

}  // namespace

Nest to_option(const LambdaFunction& value) { return value.body() ? hold(value) : Nest(); }
Nest to_option(const MaskFunction& value) { return value ? hold(value) : Nest(); }

void read_option(const Nest& option, LambdaFunction& value) {
  value = function_held_by<LambdaFunction>(option);
}

void read_option(const Nest& option, MaskFunction& value) {
  value = function_held_by<MaskFunction>(option);
}

Fields LambdaOptions::fields() {
  return {required("function", function), {"output_shape", output_shape}, {"mask", mask}};
}

Lambda::Lambda(LambdaOptions options) : StockLayer(std::move(options)) {
  if (!this->options().function.body()) fail<ValueError>("Lambda", "it needs a function.");
  set_supports_masking(static_cast<bool>(this->options().mask));
}

Nest Lambda::compute_mask(const Nest& inputs, const Nest& mask) const {
  return options().mask ? options().mask(inputs, mask) : Nest();
}

Nest Lambda::call(const Nest& inputs, const CallArguments& arguments) {
  Nest outputs = options().function.body()(inputs, arguments);
  const std::optional<Shape>& example = options().output_shape;
  if (!example) return outputs;
  Ints sizes = example->sizes();
  sizes.insert(sizes.begin(), kUnknown);
  return composed("Lambda's output_shape",
                  [&] { return with_mask(ensure_shape(outputs, sizes), mask_of(outputs)); });
}

}  // namespace tideflow
