#include "tideflow/nn/conv1d.h"

#include "nn/convolution_checks.h"
#include "tideflow/ops/convolution.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/matmul.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {

Conv1D::Conv1D(Conv1DOptions options) : AffineLayer(options), options_(std::move(options)) {
  require_whole_groups("Conv1D", options_.filters, options_.groups);
  require_sound_windows("Conv1D", {options_.kernel_size}, {options_.strides},
                        {options_.dilation_rate});
}

void Conv1D::on_build(const InputSpecs& inputs) {
  require_time_series("Conv1D", inputs.only());
  add_kernel_and_bias({options_.kernel_size,
                       channels_per_group("Conv1D", inputs.only(), options_.groups),
                       options_.filters});
}

Nest Conv1D::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  require_time_series("Conv1D", x.spec());
  require_channels("Conv1D", x.spec(), channels());
  ConvolutionOptions windows{.strides = {options_.strides}, .dilations = {options_.dilation_rate}};
  if (options_.padding == Padding1D::same) windows.padding = Padding::same;
  if (options_.padding == Padding1D::causal) windows.explicit_padding = {reach(), 0};
  return activate(conv1d(cast(x, dtype()), kernel(), windows));
}

Tensor Conv1D::output_of(const Tensor& window) const {
  if (options_.groups > 1) return activate(squeeze(conv1d(window, kernel()), {1}));
  // As a plain product it is open to the loop passes.
  const std::int64_t taps = options_.kernel_size * channels();
  return activate(
      matmul(reshape(window, {dim(window, 0), taps}), reshape(kernel(), {taps, options_.filters})));
}

}  // namespace tideflow
