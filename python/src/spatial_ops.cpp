// The convolutions and pooling of `tf.nn`, and the bias that follows them.

#include <cstddef>
#include <initializer_list>

#include "bindings.h"
#include "spatial.h"
#include "tideflow/core/error.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/convolution.h"
#include "tideflow/ops/pooling.h"

namespace tideflow::python {
namespace {

using OptionalInts = std::optional<Ints>;

/// A name, or a pair of widths for each axis of the input.
struct ConvolutionPadding {
  Padding padding = Padding::valid;
  Ints widths{};
};

/// A `data_format`, of which only those with the channels last convert.
struct ChannelsLast {};

}  // namespace

TIDEFLOW_ARGUMENT(ConvolutionPadding, "str | collections.abc.Sequence[tideflow.types.IntsLike]");
TIDEFLOW_ARGUMENT(ChannelsLast, "str");

ConvolutionPadding From<ConvolutionPadding>::python(nb::handle object) {
  if (PyUnicode_Check(object.ptr())) return {from_python<Padding>(object)};
  Ints widths;
  for (const nb::handle row : elements_of(object)) {
    const auto pair = from_python<Ints>(row);
    if (pair.size() != 2) throw_expected("`padding` to be a name or a list of pairs", object);
    widths.insert(widths.end(), pair.begin(), pair.end());
  }
  const std::size_t size = widths.size();
  if (size < 6 || (widths[0] | widths[1] | widths[size - 2] | widths[size - 1]) != 0) {
    throw ValueError("`padding` needs a pair for each axis, with zeros for batch and channels.");
  }
  return {.widths = Ints(widths.begin() + 2, widths.end() - 2)};
}

ChannelsLast From<ChannelsLast>::python(nb::handle object) {
  if (object.is_none()) return {};
  const auto name = from_python<std::string>(object);
  require_default(name == "NHWC" || name == "NWC" || name == "N...C", "data_format");
  return {};
}

namespace {

/// TensorFlow also takes an entry for every axis of the input, with ones for batch and channels.
Ints spatial(const Ints& values, const Tensor& input, const char* argument) {
  if (input.rank() < 3 || values.size() != input.rank()) return values;
  if (values.front() != 1 || values.back() != 1) {
    throw ValueError("`" + std::string(argument) + "` must be 1 for the batch and the channels.");
  }
  return {values.begin() + 1, values.end() - 1};
}

ConvolutionOptions convolution_options(const Tensor& input, const Ints& strides,
                                       const ConvolutionPadding& padding,
                                       const OptionalInts& dilations) {
  return {.strides = spatial(strides, input, "strides"),
          .padding = padding.padding,
          .dilations = spatial(dilations.value_or(Ints{1}), input, "dilations"),
          .explicit_padding = padding.widths};
}

template <auto kOp>
Tensor convolve(const Tensor& input, const Tensor& filters, const Ints& strides,
                const ConvolutionPadding& padding, ChannelsLast /*format*/,
                const OptionalInts& dilations) {
  return kOp(input, filters, convolution_options(input, strides, padding, dilations));
}

template <auto kOp>
Tensor pool(const Tensor& input, const Ints& window, const Ints& strides, Padding padding,
            ChannelsLast /*format*/) {
  return kOp(input, {.window = spatial(window, input, "ksize"),
                     .strides = spatial(strides, input, "strides"),
                     .padding = padding});
}

template <auto kOp1d, auto kOp2d>
Tensor by_rank(const Tensor& input, const PoolOptions& options) {
  return input.rank() == 3 ? kOp1d(input, options) : kOp2d(input, options);
}

void bind_windows(nb::module_ m) {
  def_op(m, "conv1d", convolve<conv1d>,
         "Maps [batch, width, channels] by filters [width, channels, outputs].", "input"_a,
         "filters"_a, "stride"_a, "padding"_a, "data_format"_a = nb::none(),
         "dilations"_a = nb::none());
  def_op(m, "conv2d", convolve<conv2d>,
         "Maps [batch, height, width, channels] by filters [height, width, channels, outputs].",
         "input"_a, "filters"_a, "strides"_a, "padding"_a, "data_format"_a = nb::none(),
         "dilations"_a = nb::none());
  def_op(
      m, "conv2d_transpose",
      +[](const Tensor& input, const Tensor& filters, const Dims& shape, const Ints& strides,
          const ConvolutionPadding& padding, ChannelsLast /*format*/,
          const OptionalInts& dilations) {
        return conv2d_transpose(input, filters, shape,
                                convolution_options(input, strides, padding, dilations));
      },
      "The adjoint of `conv2d`, with filters [height, width, outputs, channels].", "input"_a,
      "filters"_a, "output_shape"_a, "strides"_a, "padding"_a = "SAME",
      "data_format"_a = nb::none(), "dilations"_a = nb::none());

  using Pool = Op<const Tensor&, const Ints&, const Ints&, Padding, ChannelsLast>;
  for (const Pool& op : std::initializer_list<Pool>{
           {"max_pool1d", pool<max_pool1d>, "The maximum of each window of a sequence."},
           {"max_pool2d", pool<max_pool2d>, "The maximum of each window of an image."},
           {"max_pool", pool<by_rank<max_pool1d, max_pool2d>>, "Either, by the input's rank."},
           {"avg_pool1d", pool<avg_pool1d>, "The mean of each window of a sequence."},
           {"avg_pool2d", pool<avg_pool2d>, "The mean of each window of an image."},
           {"avg_pool", pool<by_rank<avg_pool1d, avg_pool2d>>, "Either, by the input's rank."},
       }) {
    def_op(m, op.name, op.function, op.doc, "input"_a, "ksize"_a, "strides"_a, "padding"_a,
           "data_format"_a = nb::none());
  }
  def_op(
      m, "bias_add",
      +[](const Tensor& x, const Tensor& bias, ChannelsLast /*format*/) {
        return bias_add(x, bias);
      },
      "Adds a vector along the last axis.", "value"_a, "bias"_a, "data_format"_a = nb::none());
}

void bind_rarer_convolutions(nb::module_ m) {
  def_op(
      m, "depthwise_conv2d",
      +[](const Tensor& input, const Tensor& filter, const Ints& strides, Padding padding,
          ChannelsLast /*format*/, const OptionalInts& dilations) {
        return depthwise_conv2d(input, filter,
                                convolution_options(input, strides, {padding}, dilations));
      },
      "Convolves each channel on its own, by a filter [height, width, channels, multiplier].",
      "input"_a, "filter"_a, "strides"_a, "padding"_a, "data_format"_a = nb::none(),
      "dilations"_a = nb::none());
  def_op(
      m, "separable_conv2d",
      +[](const Tensor& input, const Tensor& depthwise, const Tensor& pointwise,
          const Ints& strides, Padding padding, ChannelsLast /*format*/,
          const OptionalInts& dilations) {
        return separable_conv2d(input, depthwise, pointwise,
                                convolution_options(input, strides, {padding}, dilations));
      },
      "`depthwise_conv2d`, and then a filter [1, 1, channels * multiplier, outputs].", "input"_a,
      "depthwise_filter"_a, "pointwise_filter"_a, "strides"_a, "padding"_a,
      "data_format"_a = nb::none(), "dilations"_a = nb::none());
  def_op(
      m, "conv1d_transpose",
      +[](const Tensor& input, const Tensor& filters, const Dims& shape, const Ints& strides,
          Padding padding, ChannelsLast /*format*/, const OptionalInts& dilations) {
        return conv1d_transpose(input, filters, shape,
                                convolution_options(input, strides, {padding}, dilations));
      },
      "The adjoint of `conv1d`, with filters [width, outputs, channels].", "input"_a, "filters"_a,
      "output_shape"_a, "strides"_a, "padding"_a = "SAME", "data_format"_a = nb::none(),
      "dilations"_a = nb::none());
}

}  // namespace

void bind_spatial_ops(nb::module_ core) {
  bind_windows(core.def_submodule("nn"));
  bind_rarer_convolutions(core.def_submodule("convolutions"));
  bind_image_ops(core.def_submodule("image"));
}

}  // namespace tideflow::python
