// Copying a strided block of elements, which is all that ops that only move data need.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "tideflow/core/shape.h"

namespace tideflow::cpu {

/// Calls `function<T>()` with a type that can stand for the dtype's elements in a copy.
template <class F>
decltype(auto) dispatch_copy(DType dtype, const F& function) {
  if (dtype == DType::string) return function.template operator()<std::string>();
  if (size_of(dtype) == 8) return function.template operator()<std::uint64_t>();
  if (size_of(dtype) == 4) return function.template operator()<std::uint32_t>();
  return function.template operator()<std::uint8_t>();
}

/// How many workers should move this many bytes.
int workers_for_copy(std::int64_t bytes);

/// Where the elements of a block lie in a buffer, counted in elements.
struct Layout {
  /// All of a row-major buffer of this shape.
  static Layout dense(const Shape& shape);

  std::int64_t offset = 0;
  Ints strides;
};

class StridedCopy {
 public:
  struct Axis {
    std::int64_t size = 1;
    std::int64_t source_stride = 0;
    std::int64_t target_stride = 0;
  };

  /// Plans to copy a block of this spec from one layout to another.
  StridedCopy(const TensorSpec& block, const Layout& source, const Layout& target);
  /// A copy of a whole buffer.
  explicit StridedCopy(const TensorSpec& spec);

  /// The buffers must not overlap.
  void operator()(const void* source, void* target) const {
    if (run_.bytes == 0) return copy_pieces(source, target);
    std::memcpy(static_cast<std::byte*>(target) + run_.target_offset,
                static_cast<const std::byte*>(source) + run_.source_offset, run_.bytes);
  }

 private:
  /// One worker's part.
  struct Piece {
    std::vector<Axis> axes;
    std::int64_t source_offset = 0;
    std::int64_t target_offset = 0;
  };

  /// A copy that is one short run of bytes, and so needs no pieces.
  struct Run {
    std::int64_t source_offset = 0;
    std::int64_t target_offset = 0;
    std::size_t bytes = 0;
  };

  void copy_pieces(const void* source, void* target) const;
  template <class T>
  static void copy_piece(const Piece& piece, const void* source, void* target);

  Run run_;
  std::vector<Piece> pieces_;
  void (*copy_piece_)(const Piece&, const void*, void*) = nullptr;
};

}  // namespace tideflow::cpu
