#include "tideflow/core/shape.h"

#include <algorithm>
#include <limits>

#include "core/format.h"
#include "tideflow/core/error.h"

namespace tideflow {
namespace {

// Far beyond any memory, yet low enough that bytes, strides and sums of sizes cannot overflow.
constexpr std::int64_t kMaxElements = std::numeric_limits<std::int64_t>::max() / 64;

template <class Print>
std::string bracketed(const Ints& values, const Print& print) {
  constexpr std::size_t kMostShown = 256;  // A damaged file can claim millions of axes.
  std::string text = "[";
  for (std::size_t i = 0; i < std::min(values.size(), kMostShown); ++i) {
    text += (i > 0 ? ", " : "") + print(values[i]);
  }
  return text + (values.size() > kMostShown ? ", ...]" : "]");
}

}  // namespace

Shape::Shape(Ints sizes) : sizes_(std::move(sizes)) {
  std::int64_t elements = 1;  // Of the axes that are not empty, because strides multiply those.
  for (const std::int64_t size : sizes_) {
    if (size < kUnknown) {
      throw ShapeError(fmt::format("the shape {} has a negative size.", to_string(sizes_)));
    }
    if (size > 1 &&
        (__builtin_mul_overflow(elements, size, &elements) || elements > kMaxElements)) {
      throw AllocationError(fmt::format("the shape {} has too many elements.", to_string(sizes_)));
    }
  }
}

std::int64_t Shape::operator[](std::int64_t axis) const {
  return sizes_[normalize_axis(axis, rank())];
}

bool Shape::is_known() const { return std::find(begin(), end(), kUnknown) == end(); }

std::int64_t Shape::size() const {
  std::int64_t elements = 1;
  for (const std::int64_t size : sizes_) {
    if (size == kUnknown) return kUnknown;
    elements *= size;
  }
  return elements;
}

bool Shape::is_compatible_with(const Shape& other) const {
  return std::equal(begin(), end(), other.begin(), other.end(), [](std::int64_t a, std::int64_t b) {
    return a == b || a == kUnknown || b == kUnknown;
  });
}

bool TensorSpec::covers(const TensorSpec& other) const {
  return dtype == other.dtype &&
         std::equal(shape.begin(), shape.end(), other.shape.begin(), other.shape.end(),
                    [](std::int64_t a, std::int64_t b) { return a == b || a == kUnknown; });
}

std::size_t TensorSpec::bytes() const {
  const std::int64_t elements = shape.size();
  if (elements == kUnknown) {
    throw ShapeError(fmt::format("{} has a size that is unknown or negative.", *this));
  }
  return static_cast<std::size_t>(elements) * size_of(dtype);
}

int normalize_axis(std::int64_t axis, int rank) {
  if (axis >= -rank && axis < rank) return static_cast<int>(axis < 0 ? axis + rank : axis);
  if (rank == 0)
    throw ShapeError(fmt::format("axis {} does not exist: a scalar has no axes.", axis));
  throw ShapeError(fmt::format("axis {} is out of range for rank {}. It must lie in [{}, {}).",
                               axis, rank, -rank, rank));
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const bool a_is_longer = a.rank() >= b.rank();
  Ints sizes = (a_is_longer ? a : b).sizes();
  const Ints& shorter = (a_is_longer ? b : a).sizes();
  for (std::size_t back = 1; back <= shorter.size(); ++back) {
    std::int64_t& size = sizes[sizes.size() - back];
    const std::int64_t other = shorter[shorter.size() - back];
    if (size == 1 || (size == kUnknown && other != 1)) {
      size = other;
    } else if (other != size && other != 1 && other != kUnknown) {
      throw ShapeError(
          fmt::format("the shapes {} and {} do not broadcast: axis -{} has sizes that differ, and "
                      "neither is 1.",
                      a, b, back));
    }
  }
  return sizes;
}

std::string to_string(const Ints& values) {
  return bracketed(values, [](std::int64_t value) { return std::to_string(value); });
}

std::string to_string(const Shape& shape) {
  return bracketed(shape.sizes(),
                   [](std::int64_t size) { return size == kUnknown ? "?" : std::to_string(size); });
}

std::string to_string(const TensorSpec& spec) {
  return fmt::format("{}{}", spec.dtype, spec.shape);
}

}  // namespace tideflow
