// Convolutions and pooling. ONNX puts channels first; runtimes cancel the transposes between
// layers.
#include <algorithm>
#include <limits>

#include "interop/onnx_rules.h"

namespace tideflow::onnx {
namespace {

Term channels_first(const Term& x) { return transposed(x, {0, 3, 1, 2}); }
Term channels_last(const Term& x) { return transposed(x, {0, 2, 3, 1}); }
Term outputs_first(const Term& filters) { return transposed(filters, {3, 2, 0, 1}); }

/// The windows over images of a height and a width, and the padding that they need.
class Placement {
 public:
  Placement(const Use& use, const Ints& taps, const Terms& sizes) : builder_(use.builder) {
    const graph::Attrs& attrs = use.attrs();
    const bool is_pooling = attrs.contains("window");
    const Ints& strides = attrs.ints("strides");
    const Ints dilations = is_pooling ? Ints{1, 1} : attrs.ints("dilations");
    const Ints given = is_pooling ? Ints(4) : attrs.ints("explicit_padding");
    attributes = {{"kernel_shape", taps}, {"strides", strides}};
    if (!is_pooling) attributes.emplace("dilations", dilations);
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const std::int64_t span = (taps[axis] - 1) * dilations[axis] + 1;
      const std::int64_t stride = strides[axis];
      Term total = builder_.size(given[2 * axis] + given[2 * axis + 1]);
      before[axis] = builder_.size(given[2 * axis]);
      if (attrs.text("padding") == "same") {
        const Term last_start = (sizes[axis] + (stride - 1)) / stride * stride - stride;
        total = stride == 1 ? builder_.size(span - 1) : larger(last_start + span - sizes[axis], 0);
        before[axis] = total / 2;
      }
      after[axis] = total - before[axis];
    }
  }

  /// Whether the padding depends on sizes that are not known yet.
  bool is_dynamic() const {
    return !std::ranges::all_of(widths(),
                                [](const Term& width) { return width.known.has_value(); });
  }

  Term padded(const Term& x, double filling) const {
    return op("Pad", {x, builder_.sizes(widths(true)), builder_.scalar(filling, x.dtype)});
  }

  /// The node pads by itself where it can.
  Term apply(const char* type, Terms inputs, double filling) {
    Ints pads;
    for (const Term& width : widths()) pads.push_back(is_dynamic() ? 0 : *width.known);
    if (is_dynamic()) inputs[0] = padded(inputs[0], filling);
    attributes["pads"] = pads;
    return op(type, inputs, attributes);
  }

  Attributes attributes;
  Terms before{2};
  Terms after{2};

 private:
  Terms widths(bool has_all_axes = false) const {
    if (!has_all_axes) return {before[0], before[1], after[0], after[1]};
    const Term none = builder_.size(0);
    return {none, none, before[0], before[1], none, none, after[0], after[1]};
  }

  Builder& builder_;
};

Placement convolution_over(const Use& use, const Terms& sizes, std::int64_t channels) {
  const Shape& filters = use.shape(1);
  if (!filters.is_known() || channels == kUnknown) {
    throw Unsupported{"ONNX needs to know the number of channels and the shape of the filters"};
  }
  Placement placement(use, {filters[0], filters[1]}, sizes);
  placement.attributes.emplace("group", channels / std::max<std::int64_t>(filters[2], 1));
  return placement;
}

Terms image_sizes(const Use& use) { return {use.dim(0, 1), use.dim(0, 2)}; }

Term convolution_rule(const Use& use) {
  return channels_last(convolution_over(use, image_sizes(use), use.shape(0)[3])
                           .apply("Conv", {channels_first(use[0]), outputs_first(use[1])}, 0));
}

/// The node covers all that a window touches. That is then cut, or padded, to the wanted size.
Term transposed_convolution_rule(const Use& use) {
  const Terms shape = use.sizes("shape");
  Placement placement = convolution_over(use, {shape[1], shape[2]}, use.output().shape[3]);
  const Term whole =
      op("ConvTranspose", {channels_first(use[0]), outputs_first(use[1])}, placement.attributes);
  for (int axis = 0; axis < 2; ++axis) {
    const Term covered = (use.dim(0, axis + 1) - 1) * use.attrs().ints("strides")[axis] +
                         ((use.shape(1)[axis] - 1) * use.attrs().ints("dilations")[axis] + 1);
    placement.after[axis] = shape[axis + 1] + placement.before[axis] - covered;
    placement.before[axis] = 0 - placement.before[axis];
  }
  return channels_last(placement.padded(whole, 0));
}

Term max_pool_rule(const Use& use) {
  constexpr double kLowest = -std::numeric_limits<double>::infinity();
  return channels_last(Placement(use, use.attrs().ints("window"), image_sizes(use))
                           .apply("MaxPool", {channels_first(use[0])}, kLowest));
}

Term average_pool_rule(const Use& use) {
  Placement placement(use, use.attrs().ints("window"), image_sizes(use));
  const Term mean = placement.apply("AveragePool", {channels_first(use[0])}, 0);
  if (!placement.is_dynamic()) return channels_last(mean);
  // Padding that the node did not add has been counted.
  const Term one = use.builder.size(1);
  const Term image = use.builder.sizes(Terms{one, one, use.dim(0, 1), use.dim(0, 2)});
  return channels_last(mean / placement.apply("AveragePool", {filled(image, 1, mean.dtype)}, 0));
}

}  // namespace

Rules window_rules() {
  return {{"avg_pool2d", average_pool_rule},
          {"conv2d", convolution_rule},
          {"conv2d_transpose", transposed_convolution_rule},
          {"max_pool2d", max_pool_rule}};
}

}  // namespace tideflow::onnx
