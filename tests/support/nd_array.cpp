#include "support/nd_array.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>
#include <utility>

namespace tideflow::testing {
namespace {

std::size_t offset_of(const Shape& shape, const Ints& index) {
  const Ints& sizes = shape.sizes();
  if (index.size() != sizes.size()) throw std::out_of_range("an index has the wrong rank");
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (index[axis] < 0 || index[axis] >= sizes[axis]) {
      throw std::out_of_range("an index lies outside " + to_string(shape));
    }
    offset = offset * sizes[axis] + index[axis];
  }
  return offset;
}

template <class T>
Tensor tensor_of(const NdArray& array) {
  Array data({array.shape, dtype_of<T>()});
  T* out = data.mutable_values<T>().data();
  for (const double value : array.values) *out++ = static_cast<T>(value);
  return Tensor(std::move(data));
}

}  // namespace

NdArray::NdArray(Shape shape, double fill)
    : shape(std::move(shape)), values(this->shape.size(), fill) {}

NdArray NdArray::of(const Tensor& tensor) {
  NdArray array(tensor.shape());
  array.values = tensor.to_vector<double>();
  return array;
}

double& NdArray::at(const Ints& index) { return values[offset_of(shape, index)]; }

double NdArray::at(const Ints& index) const { return values[offset_of(shape, index)]; }

double NdArray::broadcast_at(const Ints& index) const {
  if (index.size() < shape.rank()) throw std::out_of_range("an index has too few entries");
  Ints own(index.end() - shape.rank(), index.end());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) own[axis] = 0;
  }
  return at(own);
}

Tensor NdArray::to_tensor(DType dtype) const {
  switch (dtype) {
    case float32: return tensor_of<float>(*this);
    case float64: return tensor_of<double>(*this);
    case int32: return tensor_of<std::int32_t>(*this);
    case int64: return tensor_of<std::int64_t>(*this);
    case uint8: return tensor_of<std::uint8_t>(*this);
    case boolean: return tensor_of<bool>(*this);
    default: throw std::invalid_argument("an NdArray holds only numbers");
  }
}

std::vector<Ints> indices_of(const Shape& shape) {
  std::vector<Ints> indices;
  indices.reserve(shape.size());
  Ints index(shape.rank());
  for (std::int64_t left = shape.size(); left > 0; --left) {
    indices.push_back(index);
    for (int axis = shape.rank() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) {
      index[axis] = 0;
    }
  }
  return indices;
}

Tensor random_tensor(const Shape& shape, DType dtype, std::uint64_t seed, Range range) {
  if (dtype == boolean) range = {0, 2};
  if (dtype == uint8) range.low = std::max(range.low, 0.0);
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937_64 engine(seed);
  NdArray array(shape);
  for (double& value : array.values) {
    const double unit = static_cast<double>(engine() >> 11U) * 0x1p-53;
    value = range.low + unit * (range.high - range.low);
    if (!is_floating(dtype)) value = std::floor(value);
  }
  return array.to_tensor(dtype);
}

}  // namespace tideflow::testing
