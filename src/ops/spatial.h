// What convolutions and pooling share.
#pragma once

#include <cstddef>
#include <string_view>

#include "runtime/apply.h"
#include "tideflow/core/shape.h"

namespace tideflow {

/// An option with one entry for all of `count` spatial axes, or one for each, as the latter. Throws
/// ValueError otherwise.
Ints per_axis(std::string_view option, const Ints& values, std::size_t count);

/// Adds `settings` to `attrs`, but for any shape among them.
OpAttrs with_settings(const graph::Attrs& settings, OpAttrs attrs = {});

/// Throws ShapeError unless `shape` has this rank. `role` is what the user calls the tensor, and
/// `layout` names its axes.
void require_layout(const Shape& shape, int rank, std::string_view role, std::string_view layout);
/// [batch, height, width, channels]
void require_images(const Shape& shape, std::string_view role = "the input");
/// [batch, width, channels]
void require_sequences(const Shape& shape);

}  // namespace tideflow
