#include "tideflow/nn/mdlstm.h"

#include "runtime/apply.h"
#include "runtime/option_checks.h"
#include "tideflow/control/loops.h"
#include "tideflow/nn/spatial.h"
#include "tideflow/ops/activations.h"
#include "tideflow/ops/creation.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

struct Corner {
  const char* name;
  bool is_bottom;
  bool is_right;
};

constexpr std::array<Corner, 4> kCorners = {{{"from_top_left", false, false},
                                             {"from_top_right", false, true},
                                             {"from_bottom_left", true, false},
                                             {"from_bottom_right", true, true}}};

/// From images to [rows, columns, batch, the values in a window].
Tensor cut_into_windows(const Tensor& images, const Ints& window) {
  const std::int64_t height = window[0];
  const std::int64_t width = window[1];
  const Dim batch = dim(images, 0);
  const Dim channels = dim(images, 3);
  const Dim rows = (dim(images, 1) + (height - 1)) / height;
  const Dim columns = (dim(images, 2) + (width - 1)) / width;
  const Tensor padded = pad(
      images, {{}, {0, rows * height - dim(images, 1)}, {0, columns * width - dim(images, 2)}, {}});
  const Dim line = channels * width;
  const Tensor cut = reshape(padded, {batch, rows, height, columns, line});
  return reshape(transpose(cut, {1, 3, 0, 2, 4}), {rows, columns, batch, line * height});
}

/// The outputs of one direction, as [rows, columns, batch, units].
Tensor sweep(const Tensor& windows, Dense& gates, std::int64_t units, const Corner& corner) {
  const auto step = [&](const Nest& in_row, const Nest& inputs) {
    const Nest& in_column = inputs.at(1);
    const Tensor seen = concat({inputs.at(0), in_column.at("h"), in_row.at("h")}, -1);
    const Tensors z = split(gates(seen), 5, -1);
    const Tensor kept =
        sigmoid(z[2]) * in_column.at("c").tensor() + sigmoid(z[3]) * in_row.at("c").tensor();
    // Without the halving, c could double with each diagonal.
    const Tensor c = 0.5 * kept + sigmoid(z[0]) * tanh(z[1]);
    const Nest state = Nest::dict({{"h", sigmoid(z[4]) * tanh(c)}, {"c", c}});
    return Recurred{state, state};
  };
  const auto edge = [&](const Dims& shape) {
    return Nest::dict({{"h", zeros(shape, windows.dtype())}, {"c", zeros(shape, windows.dtype())}});
  };
  const auto sweep_row = [&](const Nest& row_before, const Nest& row) {
    const Nest states = recur(step, edge({dim(row, 1), units}), Nest::list({row, row_before}),
                              {.reverse = corner.is_right})
                            .outputs;
    return Recurred{states, states.at("h")};
  };
  return recur(sweep_row, edge({dim(windows, 1), dim(windows, 2), units}), windows,
               {.reverse = corner.is_bottom})
      .outputs;
}

void require_known_channels(const TensorSpec& input) {
  if (input.shape.rank() == 4 && input.shape[3] != kUnknown) return;
  fail<ShapeError>("MDLSTM", "it takes [batch, height, width, known channels], but was given {}.",
                   input);
}

MDLSTMOptions checked_mdlstm(MDLSTMOptions options) {
  require_size("MDLSTM", "units", options.units);
  options.window = SpatialAxes{"MDLSTM", 2}.for_each("window", options.window);
  return options;
}

}  // namespace

Fields MDLSTMOptions::fields() {
  return {required("units", units),
          {"window", window},
          {"merge_mode", merge_mode},
          {"kernel_initializer", kernel_initializer},
          {"bias_initializer", bias_initializer},
          {"kernel_regularizer", kernel_regularizer},
          {"bias_regularizer", bias_regularizer},
          {"activity_regularizer", activity_regularizer},
          {"kernel_constraint", kernel_constraint},
          {"bias_constraint", bias_constraint}};
}

MDLSTM::MDLSTM(Options options) : StockLayer(checked_mdlstm(std::move(options))) {
  const Options& given = this->options();
  for (std::size_t i = 0; i < kCorners.size(); ++i) {
    gates_[i] = &add(kCorners[i].name, Dense({.units = 5 * given.units,
                                              .kernel_initializer = given.kernel_initializer,
                                              .bias_initializer = given.bias_initializer,
                                              .kernel_regularizer = given.kernel_regularizer,
                                              .bias_regularizer = given.bias_regularizer,
                                              .kernel_constraint = given.kernel_constraint,
                                              .bias_constraint = given.bias_constraint}));
  }
}

void MDLSTM::on_build(const InputSpecs& inputs) {
  require_known_channels(inputs.only());
  const std::int64_t values = options().window[0] * options().window[1] * inputs.only().shape[3];
  for (Dense* gates : gates_) {
    gates->build_own_weights(TensorSpec{{kUnknown, values + 2 * options().units}, dtype()});
  }
}

Nest MDLSTM::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& images = only_input(inputs, arguments);
  require_known_channels(images.spec());
  const Tensor windows = cut_into_windows(cast(images, dtype()), options().window);
  Tensors directions;
  for (std::size_t i = 0; i < kCorners.size(); ++i) {
    directions.push_back(sweep(windows, *gates_[i], options().units, kCorners[i]));
  }
  const Nest output = options().merge_mode == MergeMode::none
                          ? Nest(directions)
                          : Nest(merge_directions(options().merge_mode, directions));
  return output.map([](const Tensor& y) { return move_axis(y, 2, 0); });
}

}  // namespace tideflow
