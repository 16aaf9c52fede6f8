#include "tideflow/nn/einsum_dense.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "ops/definition.h"
#include "ops/einsum_equation.h"
#include "runtime/apply.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

using LabelSizes = std::map<std::int64_t, std::int64_t>;

Equation equation_with_kernel(std::string_view text, const Shape& input) {
  const std::size_t comma = text.find(',');
  const std::size_t arrow = text.find("->");
  if (arrow == std::string_view::npos || comma > arrow) {
    throw ValueError(fmt::format("the equation \"{}\" must read \"input,kernel->output\".", text));
  }
  const std::string_view kernel = text.substr(comma, arrow - comma);
  const auto rank = std::count_if(kernel.begin(), kernel.end(),
                                  [](unsigned char c) { return std::isalpha(c) != 0; });
  return parse_equation(text, {input, Ints(rank, kUnknown)});
}

LabelSizes einsum_label_sizes(const Equation& equation, const Shape& input, const Shape& output) {
  LabelSizes sizes;
  for (int i = 0; i < input.rank(); ++i) sizes[equation.inputs[0][i]] = input[i];
  Ints letters(equation.output.begin() + (equation.output.empty() ? 0 : 1), equation.output.end());
  std::erase_if(letters, is_broadcast_label);
  if (std::ssize(letters) != output.rank()) {
    throw ShapeError(
        fmt::format("the output has {} letters after the batch, but output_shape is {}.",
                    letters.size(), output));
  }
  for (int i = 0; i < output.rank(); ++i) {
    std::int64_t& size = sizes.try_emplace(letters[i], kUnknown).first->second;
    if (!may_equal(size, output[i])) {
      throw ShapeError(fmt::format("'{}' is {} in the input {}, but {} in output_shape.",
                                   static_cast<char>(letters[i]), size, input, output[i]));
    }
    size = merge_sizes(size, output[i]);
  }
  return sizes;
}

std::int64_t einsum_size_of(std::int64_t label, const LabelSizes& sizes) {
  const auto found = sizes.find(label);
  if (found != sizes.end() && found->second != kUnknown) return found->second;
  throw ShapeError(fmt::format("neither the input nor output_shape gives the size of '{}'.",
                               static_cast<char>(label)));
}

/// From the first of `letters` to the end of the output, with 1 for the axes in between.
Shape einsum_bias_shape(const Ints& output, std::string_view letters, const LabelSizes& sizes) {
  for (const char letter : letters) {
    if (std::find(output.begin(), output.end(), letter) != output.end()) continue;
    throw ValueError(fmt::format("bias_axes has '{}', which the output lacks.", letter));
  }
  Ints shape;
  for (const std::int64_t label : output) {
    const bool varies = std::find(letters.begin(), letters.end(), label) != letters.end();
    if (varies || !shape.empty()) shape.push_back(varies ? einsum_size_of(label, sizes) : 1);
  }
  return shape;
}

/// Such an initializer reads its fans from the shape, and draws each element alike. So it can be
/// asked for a matrix [fan_in, fan_out], however the kernel's axes are ordered.
Initializer with_fan_out(const Initializer& initializer, std::int64_t fan_out) {
  const Nest described = to_option(initializer);
  if (described.find("class_name") == nullptr) return initializer;
  const std::string name = class_config_of(described).class_name;
  if (name != "VarianceScaling" && !name.starts_with("Glorot") && !name.starts_with("He") &&
      !name.starts_with("Lecun")) {
    return initializer;
  }
  return [=](const TensorSpec& kernel) {
    const std::int64_t fan_in = kernel.shape.size() / std::max<std::int64_t>(fan_out, 1);
    return reshape(initializer({{fan_in, fan_out}, kernel.dtype}), kernel.shape);
  };
}

}  // namespace

Fields EinsumDenseOptions::fields() {
  return {required("equation", equation),
          required("output_shape", output_shape),
          {"activation", activation},
          {"bias_axes", bias_axes},
          {"kernel_initializer", kernel_initializer},
          {"bias_initializer", bias_initializer},
          {"kernel_regularizer", kernel_regularizer},
          {"bias_regularizer", bias_regularizer},
          {"kernel_constraint", kernel_constraint},
          {"bias_constraint", bias_constraint},
          Field::only("lora_rank"),
          Field::only("lora_alpha"),
          Field::only("quantization_config")};
}

void EinsumDense::on_build(const InputSpecs& inputs) {
  const Options& given = options();
  const Shape& input = inputs.only().shape;
  composed("EinsumDense", [&] {
    const Equation equation = equation_with_kernel(given.equation, input);
    const Ints& output = equation.output;
    const LabelSizes sizes = einsum_label_sizes(equation, input, given.output_shape);
    Ints kernel;
    std::int64_t fan_out = 1;
    for (const std::int64_t label : equation.inputs[1]) {
      kernel.push_back(einsum_size_of(label, sizes));
      if (std::find(output.begin(), output.end(), label) != output.end()) fan_out *= kernel.back();
    }
    kernel_ = add_weight("kernel", kernel,
                         {with_fan_out(given.kernel_initializer, fan_out), given.kernel_regularizer,
                          given.kernel_constraint});
    if (!given.bias_axes) return;
    bias_ = add_weight("bias", einsum_bias_shape(output, *given.bias_axes, sizes),
                       {given.bias_initializer, given.bias_regularizer, given.bias_constraint});
  });
}

Nest EinsumDense::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor x = cast(only_input(inputs, arguments), dtype());
  const Tensor product = einsum(options().equation, {x, kernel_});
  return options().activation(options().bias_axes ? product + bias_ : product);
}

}  // namespace tideflow
