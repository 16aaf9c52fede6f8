#include "tideflow/nn/margins.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/apply.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

/// One for each spatial axis.
using MarginList = std::vector<Margin>;

MarginList listed_margins(const Margins2D& margins) {
  return {margins.vertical, margins.horizontal};
}

/// One value serves for both parts.
template <class Part>
void read_both_margins(const Nest& option, Part& first, Part& second) {
  const std::vector<Nest> items = items_of(option);
  if (option.kind() == Nest::Kind::list && items.size() != 2) {
    refuse_option("an integer or a pair", option);
  }
  read_option(items.front(), first);
  read_option(items.back(), second);
}

void require_margins(std::string_view layer, const MarginList& margins) {
  for (const auto& [before, after] : margins) {
    if (std::min(before, after) >= 0) continue;
    fail<ValueError>(layer, "a margin cannot be negative, but one is ({}, {}).", before, after);
  }
}

/// A width for every axis of `x`.
std::vector<PadWidth> widths_of_margins(std::string_view layer, const Tensor& x,
                                        const MarginList& margins, DataFormat format) {
  SpatialAxes{layer, static_cast<int>(margins.size())}.channels_of(x.spec(), format);
  std::vector<PadWidth> widths(x.rank());
  std::size_t axis = format == DataFormat::channels_last ? 1 : 2;
  for (const auto& [before, after] : margins) widths[axis++] = {before, after};
  return widths;
}

Tensor without_margins(std::string_view layer, const Tensor& x, const MarginList& margins,
                       DataFormat format) {
  const std::vector<PadWidth> widths = widths_of_margins(layer, x, margins, format);
  Dims begin;
  Dims sizes = dims(x);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t cut = (widths[axis].before + widths[axis].after).value();
    if (cut > 0 && sizes[axis].is_known() && sizes[axis].value() <= cut) {
      fail<ShapeError>(layer, "cropping {} elements from axis {} of {} leaves nothing.", cut, axis,
                       x.spec());
    }
    begin.push_back(widths[axis].before);
    if (cut > 0) sizes[axis] = max_dim(sizes[axis] - cut, 0);
  }
  return slice(x, begin, sizes);
}

}  // namespace

Nest to_option(const Margin& value) { return to_option(Ints{value.before, value.after}); }

void read_option(const Nest& option, Margin& value) {
  read_both_margins(option, value.before, value.after);
}

Nest to_option(const Margins2D& value) { return to_option(listed_margins(value)); }

void read_option(const Nest& option, Margins2D& value) {
  read_both_margins(option, value.vertical, value.horizontal);
}

Fields ZeroPadding1DOptions::fields() {
  return {{"padding", padding}, {"data_format", data_format}};
}

ZeroPadding1D::ZeroPadding1D(Options options) : StockLayer(std::move(options)) {
  require_margins("ZeroPadding1D", {this->options().padding});
}

Nest ZeroPadding1D::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  return pad(x, widths_of_margins("ZeroPadding1D", x, {options().padding}, options().data_format));
}

Fields ZeroPadding2DOptions::fields() {
  return {{"padding", padding}, {"data_format", data_format}};
}

ZeroPadding2D::ZeroPadding2D(Options options) : StockLayer(std::move(options)) {
  require_margins("ZeroPadding2D", listed_margins(this->options().padding));
}

Nest ZeroPadding2D::call(const Nest& inputs, const CallArguments& arguments) {
  const Tensor& x = only_input(inputs, arguments);
  return pad(x, widths_of_margins("ZeroPadding2D", x, listed_margins(options().padding),
                                  options().data_format));
}

Fields Cropping1DOptions::fields() { return {{"cropping", cropping}}; }

Cropping1D::Cropping1D(Options options) : StockLayer(std::move(options)) {
  require_margins("Cropping1D", {this->options().cropping});
}

Nest Cropping1D::call(const Nest& inputs, const CallArguments& arguments) {
  return without_margins("Cropping1D", only_input(inputs, arguments), {options().cropping},
                         DataFormat::channels_last);
}

Fields Cropping2DOptions::fields() {
  return {{"cropping", cropping}, {"data_format", data_format}};
}

Cropping2D::Cropping2D(Options options) : StockLayer(std::move(options)) {
  require_margins("Cropping2D", listed_margins(this->options().cropping));
}

Nest Cropping2D::call(const Nest& inputs, const CallArguments& arguments) {
  return without_margins("Cropping2D", only_input(inputs, arguments),
                         listed_margins(options().cropping), options().data_format);
}

}  // namespace tideflow
