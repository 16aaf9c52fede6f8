// Sizes as values: arithmetic on them, and conversions between them and tensors.
#include "ops/sizes.h"

#include <algorithm>

#include "ops/definition.h"
#include "tideflow/ops/math.h"
#include "tideflow/ops/shapes.h"

namespace tideflow {
namespace {

// Longer vectors are data rather than shapes, and not worth a tensor per element.
constexpr std::int64_t kLongestShape = 64;

Tensor wide(const Dim& size) { return cast(size.tensor(), int64); }

bool both_known(const Dim& a, const Dim& b) { return a.is_known() && b.is_known(); }

[[noreturn]] void throw_overflow(const Dim& a, char operation, const Dim& b) {
  throw ShapeError(
      fmt::format("the size {} {} {} does not fit in 64 bits.", a.value(), operation, b.value()));
}

void require_divisor(const Dim& divisor) {
  if (is_known_as(divisor, 0)) throw ValueError("cannot divide a size by zero.");
}

Dim broadcast_dim(const Dim& a, const Dim& b) {
  if (a.is_known()) return a.value() == 1 ? b : a;
  if (b.is_known()) return b.value() == 1 ? a : b;
  return if_equal(a, 1, b, a);
}

Tensor constant_sizes(const Ints& sizes, Shape shape, DType dtype) {
  return Tensor(constant(sizes, std::move(shape)).array().converted(dtype));
}

}  // namespace

Dim operator+(const Dim& a, const Dim& b) {
  if (is_known_as(a, 0)) return b;
  if (is_known_as(b, 0)) return a;
  if (!both_known(a, b)) return add(wide(a), wide(b));
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a.value(), b.value(), &sum)) throw_overflow(a, '+', b);
  return sum;
}

Dim operator-(const Dim& a, const Dim& b) {
  if (is_known_as(b, 0)) return a;
  if (!both_known(a, b)) return subtract(wide(a), wide(b));
  std::int64_t difference = 0;
  if (__builtin_sub_overflow(a.value(), b.value(), &difference)) throw_overflow(a, '-', b);
  return difference;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (is_known_as(a, 1)) return b;
  if (is_known_as(b, 1)) return a;
  if (!both_known(a, b)) return multiply(wide(a), wide(b));
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a.value(), b.value(), &product)) throw_overflow(a, '*', b);
  return product;
}

Dim operator/(const Dim& a, const Dim& b) {
  require_divisor(b);
  if (is_known_as(b, 1)) return a;
  if (is_known_as(b, -1)) return 0 - a;
  if (!both_known(a, b)) return floordiv(wide(a), wide(b));
  const bool rounded_up = a.value() % b.value() != 0 && (a.value() < 0) != (b.value() < 0);
  return (a.value() / b.value()) - (rounded_up ? 1 : 0);
}

Dim operator%(const Dim& a, const Dim& b) {
  require_divisor(b);
  if (is_known_as(b, 1) || is_known_as(b, -1)) return 0;
  if (!both_known(a, b)) return floormod(wide(a), wide(b));
  const std::int64_t rest = a.value() % b.value();
  return rest != 0 && (rest < 0) != (b.value() < 0) ? rest + b.value() : rest;
}

Dim min_dim(const Dim& a, const Dim& b) { return if_less(a, b, a, b); }
Dim max_dim(const Dim& a, const Dim& b) { return if_less(a, b, b, a); }

Dim if_less(const Dim& a, const Dim& b, const Dim& then, const Dim& otherwise) {
  if (both_known(a, b)) return a.value() < b.value() ? then : otherwise;
  return where(less(wide(a), wide(b)), wide(then), wide(otherwise));
}

Dim if_equal(const Dim& a, const Dim& b, const Dim& then, const Dim& otherwise) {
  if (both_known(a, b)) return a.value() == b.value() ? then : otherwise;
  return where(equal(wide(a), wide(b)), wide(then), wide(otherwise));
}

Dim element_count(const Dims& shape) {
  Dim count = 1;
  for (const Dim& size : shape) count = count * size;
  return count;
}

Dims broadcast_dims(const Dims& a, const Dims& b) {
  broadcast_shapes(static_shape(a), static_shape(b));  // for its error
  Dims result = a.size() >= b.size() ? a : b;
  for (std::size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    result[result.size() - back] = broadcast_dim(a[a.size() - back], b[b.size() - back]);
  }
  return result;
}

Shape static_shape(const Dims& sizes) {
  Ints known;
  for (const Dim& size : sizes) known.push_back(size.is_known() ? size.value() : kUnknown);
  return known;
}

bool already_has_shape(const Tensor& x, const Dims& shape) {
  return !x.is_literal() && std::equal(shape.begin(), shape.end(), x.shape().begin(),
                                       x.shape().end(), [](const Dim& wanted, std::int64_t size) {
                                         return size != kUnknown && is_known_as(wanted, size);
                                       });
}

Tensor remembering_elements(const Tensor& vector, const Tensors& parts) {
  const bool could_be_shape = vector.rank() == 1 && is_integer(vector.dtype()) &&
                              vector.shape().is_known() && vector.shape()[0] <= kLongestShape;
  if (!vector.is_symbolic() || !could_be_shape) return vector;
  Tensors scalars;
  for (const Tensor& part : parts) {
    if (part.rank() == 0) {
      scalars.push_back(part.is_literal() ? Tensor(part.array()) : part);
    } else if (part.is_symbolic()) {
      const Tensors elements = unstack(part);
      scalars.insert(scalars.end(), elements.begin(), elements.end());
    } else {
      for (const std::int64_t size : part.to_vector<std::int64_t>()) {
        scalars.push_back(constant_sizes({size}, {}, part.dtype()));
      }
    }
  }
  return with_elements(vector, std::move(scalars));
}

Dims to_dims(const Tensor& vector) {
  require_index_dtype(vector.spec(), "sizes");
  if (vector.rank() != 1 || !vector.shape().is_known()) {
    throw ShapeError(
        fmt::format("sizes must be a vector of known length, but got {}.", vector.spec()));
  }
  if (!vector.is_symbolic()) return vector.to_vector<std::int64_t>();
  const Tensors scalars = unstack(vector);
  return std::vector<Dim>(scalars.begin(), scalars.end());
}

Tensor to_tensor(const Dim& size, DType dtype) {
  require_index_dtype({{}, dtype}, "sizes");
  return size.is_known() ? constant_sizes({size.value()}, {}, dtype) : cast(size.tensor(), dtype);
}

Tensor to_tensor(const Dims& sizes, DType dtype) {
  const Shape length = {static_cast<std::int64_t>(sizes.size())};
  require_index_dtype({length, dtype}, "sizes");
  Ints known;
  for (const Dim& size : sizes) {
    if (size.is_known()) known.push_back(size.value());
  }
  if (known.size() == sizes.size()) return constant_sizes(known, length, dtype);
  Tensors scalars;
  for (const Dim& size : sizes) scalars.push_back(to_tensor(size, dtype));
  return stack(scalars);
}

Tensor shape(const Tensor& x, DType dtype) {
  return composed("shape", [&] { return to_tensor(dims(x), dtype); });
}

Tensor size(const Tensor& x, DType dtype) {
  return composed("size", [&] { return to_tensor(element_count(dims(x)), dtype); });
}

Tensor rank(const Tensor& x) { return to_tensor(Dim(x.rank())); }

}  // namespace tideflow
