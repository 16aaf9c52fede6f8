#include "tideflow/core/array.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <type_traits>
#include <utility>

#include "core/dispatch.h"
#include "core/memory.h"

namespace tideflow {
namespace {

std::shared_ptr<void> allocate_elements(const TensorSpec& spec) {
  std::shared_ptr<void> memory = allocate(spec.bytes());
  if (spec.dtype != DType::string) return memory;
  auto* strings = static_cast<std::string*>(memory.get());
  const std::int64_t count = spec.shape.size();
  std::uninitialized_default_construct_n(strings, count);
  return {strings, [memory, count](std::string* first) { std::destroy_n(first, count); }};
}

template <class To, class From>
void convert_elements(std::span<const From> from, std::span<To> to) {
  if constexpr (std::is_floating_point_v<From> && !std::is_floating_point_v<To>) {
    if (from.empty()) return;
    throw DTypeError(fmt::format("cannot use the floating-point value {} as {}. Cast explicitly.",
                                 from[0], dtype_of<To>()));
  } else {
    std::transform(from.begin(), from.end(), to.begin(), [](From value) {
      const auto result = static_cast<To>(value);
      if (std::is_integral_v<To> && static_cast<std::int64_t>(result) != value) {
        throw DTypeError(fmt::format("the value {} does not fit in {}.", value, dtype_of<To>()));
      }
      return result;
    });
  }
}

}  // namespace

Array::Array(TensorSpec spec) : spec_(std::move(spec)) {
  require_allocatable(spec_);
  std::shared_ptr<void> memory = allocate_elements(spec_);
  data_ = memory.get();
  buffer_ = std::move(memory);
}

Array Array::borrow(TensorSpec spec, const void* data, std::shared_ptr<const void> owner) {
  if (!spec.shape.is_known()) throw ShapeError(fmt::format("{} has an unknown size.", spec));
  Array array;
  array.spec_ = std::move(spec);
  array.buffer_ = std::make_shared<std::shared_ptr<const void>>(std::move(owner));
  array.data_ = const_cast<void*>(data);  // Never written: a borrower is never the sole owner.
  array.borrowed_ = true;
  return array;
}

bool Array::is_sole_owner() const {
  if (borrowed_ || buffer_.use_count() != 1) return false;
  // Orders the coming writes after the reads of a thread that has just let go.
#ifdef __SANITIZE_THREAD__
  std::shared_ptr<const void>(buffer_).reset();  // It cannot see fences, and this acquires too.
#else
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
  return true;
}

Array Array::reshaped(Shape shape) const {
  if (shape.size() != size()) {
    throw ShapeError(fmt::format("{} elements do not fill the shape {}.", size(), shape));
  }
  Array array;
  array.spec_ = {std::move(shape), dtype()};
  array.buffer_ = buffer_;
  array.data_ = data_;
  array.capacity_ = capacity_;
  array.borrowed_ = borrowed_;
  return array;
}

void Array::resize(std::int64_t rows) {
  TensorSpec spec = spec_;
  Ints sizes = shape().sizes();
  sizes[0] = rows;
  spec.shape = std::move(sizes);
  const std::int64_t old_size = size();
  const std::int64_t new_size = spec.shape.size();
  dispatch(dtype(), [&]<class T>() {
    if (new_size > old_size && (new_size > capacity_ || !is_sole_owner())) {
      require_allocatable(spec);
      Array larger({{std::max(new_size, 2 * old_size)}, dtype()});
      std::copy_n(static_cast<const T*>(data_), old_size, static_cast<T*>(larger.data_));
      larger.capacity_ = larger.size();
      *this = std::move(larger);
    }
    T* elements = static_cast<T*>(data_);
    if (new_size > old_size) std::fill(elements + old_size, elements + new_size, T());
  });
  spec_ = std::move(spec);
}

Array Array::clone() const {
  Array copy(spec_);
  dispatch(dtype(), [&]<class T>() {
    std::copy_n(values<T>().data(), size(), copy.mutable_values<T>().data());
  });
  return copy;
}

Array Array::converted(DType dtype) const {
  if (dtype == spec_.dtype) return *this;
  if (dtype == DType::string || spec_.dtype == DType::string) {
    throw DTypeError(fmt::format("cannot use {} as {}.", spec_, dtype));
  }
  Array result({shape(), dtype});
  dispatch_plain(spec_.dtype, [&]<class From>() {
    dispatch_plain(
        dtype, [&]<class To>() { convert_elements(values<From>(), result.mutable_values<To>()); });
  });
  return result;
}

void Array::require(DType dtype) const {
  if (dtype == spec_.dtype) return;
  throw DTypeError(fmt::format("the elements of {} are not {}.", spec_, dtype));
}

bool identical(const Array& a, const Array& b) {
  if (a.spec() != b.spec()) return false;
  if (a.data() == b.data() || a.size() == 0) return true;
  if (a.dtype() != DType::string) return std::memcmp(a.data(), b.data(), a.spec().bytes()) == 0;
  const auto strings = a.values<std::string>();
  return std::equal(strings.begin(), strings.end(), b.values<std::string>().begin());
}

}  // namespace tideflow
