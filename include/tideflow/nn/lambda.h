#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "tideflow/nn/stock_layer.h"

namespace tideflow {

/// A function of a tensor or a nest. With a second parameter it also gets the `CallArguments`,
/// among them `training` and "mask".
class LambdaFunction {
 public:
  using Body = std::function<Nest(const Nest& inputs, const CallArguments& arguments)>;

  LambdaFunction() = default;
  template <std::invocable<const Nest&, const CallArguments&> F>
  LambdaFunction(F body) : body_(std::move(body)) {}
  template <std::invocable<const Nest&> F>
  LambdaFunction(F body)
      : body_([body = std::move(body)](const Nest& x, const CallArguments&) -> Nest {
          return body(x);
        }) {}

  const Body& body() const { return body_; }

 private:
  Body body_;
};

/// From the inputs and their masks to the masks of the outputs.
struct MaskFunction : std::function<Nest(const Nest& inputs, const Nest& mask)> {
  using function::function;
};

struct LambdaOptions {
  Fields fields();

  LambdaFunction function{};
  /// Of one example of the only output, which is checked against it. It fills in sizes that
  /// tracing leaves unknown.
  std::optional<Shape> output_shape{};
  /// Without it, the outputs have only the masks that `function` gives them.
  MaskFunction mask{};
  /// See `LayerOptions`.
  std::string name{};
  std::optional<DType> dtype{};
};

/// A function as a layer: `tf::Lambda({.function = [](const tf::Tensor& x) { return x * x; }})`.
/// Variables that it captures are not among the layer's weights.
class Lambda : public StockLayer<LambdaOptions> {
 public:
  /// Throws ValueError if there is no function.
  explicit Lambda(LambdaOptions options);

  bool takes_mask() const override { return true; }
  Nest compute_mask(const Nest& inputs, const Nest& mask) const override;

 protected:
  Nest call(const Nest& inputs, const CallArguments& arguments) override;
};

Nest to_option(const LambdaFunction& value);
Nest to_option(const MaskFunction& value);
void read_option(const Nest& option, LambdaFunction& value);
void read_option(const Nest& option, MaskFunction& value);

}  // namespace tideflow
