#include "tideflow/nn/activation_function.h"

#include <fmt/core.h>

#include <array>
#include <string_view>

#include "tideflow/core/error.h"
#include "tideflow/nn/activations.h"
#include "tideflow/nn/layer.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/softmax.h"

namespace tideflow {
namespace {

struct Named {
  std::string_view name;
  Tensor (*function)(const Tensor&);
};

constexpr auto kNamed = std::to_array<Named>({
    {"celu", [](const Tensor& x) { return activations::celu(x); }},
    {"elu", elu},
    {"exponential", exp},
    {"gelu", gelu},
    {"glu", [](const Tensor& x) { return activations::glu(x); }},
    {"hard_shrink", [](const Tensor& x) { return activations::hard_shrink(x); }},
    {"hard_sigmoid", activations::hard_sigmoid},
    {"hard_silu", activations::hard_silu},
    {"hard_swish", activations::hard_silu},
    {"hard_tanh", activations::hard_tanh},
    {"keras2_hard_sigmoid", [](const Tensor& x) { return clip_by_value(0.2 * x + 0.5, 0, 1); }},
    {"leaky_relu", [](const Tensor& x) { return leaky_relu(x); }},
    {"linear", [](const Tensor& x) { return x; }},
    {"log_sigmoid", log_sigmoid},
    {"log_softmax", [](const Tensor& x) { return log_softmax(x); }},
    {"mish", activations::mish},
    {"relu", relu},
    {"relu6", relu6},
    {"selu", selu},
    {"sigmoid", sigmoid},
    {"silu", silu},
    {"soft_shrink", [](const Tensor& x) { return activations::soft_shrink(x); }},
    {"softmax", [](const Tensor& x) { return softmax(x); }},
    {"softplus", softplus},
    {"softsign", softsign},
    {"sparse_plus", activations::sparse_plus},
    {"sparse_sigmoid", activations::sparse_sigmoid},
    {"squareplus", [](const Tensor& x) { return activations::squareplus(x); }},
    {"swish", silu},
    {"tanh", tanh},
    {"tanh_shrink", activations::tanh_shrink},
});

const Named& named(const std::string& name) {
  std::string names;
  for (const Named& entry : kNamed) {
    if (entry.name == name) return entry;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", entry.name);
  }
  throw ValueError(fmt::format("There is no activation \"{}\". Choose from: {}.", name, names));
}

Nest name_if_stock(Tensor (*function)(const Tensor&)) {
  for (const Named& entry : kNamed) {
    if (entry.function == function) return to_option(std::string(entry.name));
  }
  return {};
}

}  // namespace

ActivationFunction::ActivationFunction(const std::string& name)
    : TensorFunction(named(name).function, to_option(name)) {}

ActivationFunction::ActivationFunction(Tensor (*function)(const Tensor&))
    : TensorFunction(function, name_if_stock(function)) {}

void read_option(const Nest& option, ActivationFunction& value) {
  if (const auto object = object_of(option)) {
    auto* layer = dynamic_cast<Layer*>(object->module());
    // A host calls its own layers, and keeps their weights.
    if (layer == nullptr || layer->host_object() != nullptr) {
      return read_option(option, static_cast<TensorFunction&>(value));
    }
    const auto activate = [held = Ref<Layer>(*layer)](const Tensor& x) {
      Tensor result = (*held)(x);
      if (held->weights().empty()) return result;
      throw ValueError(fmt::format(
          "The activation \"{}\" has weights, so it must be a layer of the model.", held->name()));
    };
    value = ActivationFunction(activate, option);
    return;
  }
  value = option.is_none() ? ActivationFunction() : class_config_of(option).class_name;
}

}  // namespace tideflow
