// The arguments of the convolutions, in Keras's order.
#include <array>
#include <cctype>

#include "tideflow/nn/convolutions.h"

namespace tideflow {

Nest to_option(const ConvPadding& value) {
  const auto* padding = std::get_if<Padding>(&value);
  return padding != nullptr ? to_option(*padding) : to_option("causal");
}

void read_option(const Nest& option, ConvPadding& value) {
  std::string name;
  read_option(option, name);
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const std::array<ConvPadding, 3> kinds = {Padding::valid, Padding::same, kCausal};
  value = kinds.at(read_choice(to_option(name), {"valid", "same", "causal"}));
}

Fields ConvOptions::fields() {
  return {required("filters", filters),
          required("kernel_size", kernel_size),
          {"strides", strides},
          {"padding", padding},
          {"data_format", data_format},
          {"dilation_rate", dilation_rate},
          {"groups", groups},
          {"activation", activation},
          {"use_bias", use_bias},
          {"kernel_initializer", kernel_initializer},
          {"bias_initializer", bias_initializer},
          {"kernel_regularizer", kernel_regularizer},
          {"bias_regularizer", bias_regularizer},
          {"activity_regularizer", activity_regularizer},
          {"kernel_constraint", kernel_constraint},
          {"bias_constraint", bias_constraint}};
}

Fields ConvTransposeOptions::fields() {
  return {required("filters", filters),
          required("kernel_size", kernel_size),
          {"strides", strides},
          {"padding", padding},
          {"output_padding", output_padding},
          {"data_format", data_format},
          {"dilation_rate", dilation_rate},
          {"activation", activation},
          {"use_bias", use_bias},
          {"kernel_initializer", kernel_initializer},
          {"bias_initializer", bias_initializer},
          {"kernel_regularizer", kernel_regularizer},
          {"bias_regularizer", bias_regularizer},
          {"activity_regularizer", activity_regularizer},
          {"kernel_constraint", kernel_constraint},
          {"bias_constraint", bias_constraint}};
}

Fields DepthwiseConvOptions::fields() {
  return {required("kernel_size", kernel_size),
          {"strides", strides},
          {"padding", padding},
          {"depth_multiplier", depth_multiplier},
          {"data_format", data_format},
          {"dilation_rate", dilation_rate},
          {"activation", activation},
          {"use_bias", use_bias},
          {"depthwise_initializer", depthwise_initializer},
          {"bias_initializer", bias_initializer},
          {"depthwise_regularizer", depthwise_regularizer},
          {"bias_regularizer", bias_regularizer},
          {"activity_regularizer", activity_regularizer},
          {"depthwise_constraint", depthwise_constraint},
          {"bias_constraint", bias_constraint}};
}

Fields SeparableConvOptions::fields() {
  return {required("filters", filters),
          required("kernel_size", kernel_size),
          {"strides", strides},
          {"padding", padding},
          {"data_format", data_format},
          {"dilation_rate", dilation_rate},
          {"depth_multiplier", depth_multiplier},
          {"activation", activation},
          {"use_bias", use_bias},
          {"depthwise_initializer", depthwise_initializer},
          {"pointwise_initializer", pointwise_initializer},
          {"bias_initializer", bias_initializer},
          {"depthwise_regularizer", depthwise_regularizer},
          {"pointwise_regularizer", pointwise_regularizer},
          {"bias_regularizer", bias_regularizer},
          {"activity_regularizer", activity_regularizer},
          {"depthwise_constraint", depthwise_constraint},
          {"pointwise_constraint", pointwise_constraint},
          {"bias_constraint", bias_constraint}};
}

}  // namespace tideflow
