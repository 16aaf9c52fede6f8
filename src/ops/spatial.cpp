#include "ops/spatial.h"

#include "core/format.h"
#include "tideflow/core/error.h"
#include "tideflow/ops/padding.h"

namespace tideflow {

std::string_view name_of(Padding padding) { return padding == Padding::same ? "same" : "valid"; }

Padding padding_named(std::string_view name) {
  if (name == "valid" || name == "VALID") return Padding::valid;
  if (name == "same" || name == "SAME") return Padding::same;
  throw ValueError(fmt::format(R"(padding must be "valid" or "same", but is "{}".)", name));
}

Ints per_axis(std::string_view option, const Ints& values, std::size_t count) {
  if (values.size() == count) return values;
  if (values.size() == 1) return Ints(count, values.front());
  throw ValueError(fmt::format("{} needs one entry, or one for each spatial axis ({}), but is {}.",
                               option, count, to_string(values)));
}

OpAttrs with_settings(const graph::Attrs& settings, OpAttrs attrs) {
  for (const auto& [name, value] : settings.entries()) {
    if (name != "shape") attrs.attrs.set(name, value);
  }
  return attrs;
}

void require_layout(const Shape& shape, int rank, std::string_view role, std::string_view layout) {
  if (shape.rank() == rank) return;
  throw ShapeError(fmt::format("{} must be {}, but got {}.", role, layout, shape));
}

void require_images(const Shape& shape, std::string_view role) {
  require_layout(shape, 4, role, "[batch, height, width, channels]");
}

void require_sequences(const Shape& shape) {
  require_layout(shape, 3, "the input", "[batch, width, channels]");
}

}  // namespace tideflow
