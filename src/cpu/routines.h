// The loops that compute elementwise ops. Eager and fused kernels call the same ones, and a result
// depends on nothing but its operands' values, so the two agree bit for bit.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tideflow/core/dtype.h"

namespace tideflow::cpu {

/// A routine reads a scalar from this many copies of it: four of the widest vector. It can then
/// treat scalars and rows alike, and needs no version for each mix of them.
inline constexpr std::int64_t kSplatSize = 64;

/// A matrix whose rows are contiguous, or a splatted scalar.
struct Operand {
  void* data;
  /// In elements. Zero repeats one row.
  std::int64_t row_stride;
  /// All ones, or zero for a scalar: a row's elements from `column` on are at `column & mask`.
  std::int64_t column_mask;

  static Operand matrix(const void* data, std::int64_t row_stride) {
    return {const_cast<void*>(data), row_stride, -1};
  }
  /// Writes the copies of `value` to `storage`.
  static Operand splat(const void* value, DType dtype, void* storage);
};

/// An operand as a loop walks over it.
template <class T>
class Cursor {
 public:
  explicit Cursor(const Operand& operand)
      : data_(static_cast<T*>(operand.data)),
        row_stride_(operand.row_stride),
        column_mask_(operand.column_mask) {}

  /// Good for the next `kSplatSize` elements of the present row.
  T* at(std::int64_t column) const { return data_ + (column & column_mask_); }
  void next_row() { data_ += row_stride_; }

 private:
  T* data_;
  std::int64_t row_stride_;
  std::int64_t column_mask_;
};

/// Moves on unless the last of `rows` is done, so that no cursor ever leaves its buffer.
template <class... T>
bool next_row(std::int64_t& rows, Cursor<T>&... cursors) {
  if (--rows == 0) return false;
  (cursors.next_row(), ...);
  return true;
}

inline constexpr std::size_t kMaxInputs = 3;
/// The result, then the inputs. The result may be an input with elements of the same size.
using Operands = std::array<const Operand*, 1 + kMaxInputs>;

struct Routine {
  /// There is at least one row and one column.
  void (*run)(const Operands& operands, std::int64_t rows, std::int64_t columns) = nullptr;
  /// The rough time per element, where a float32 addition takes 1.
  int cost = 0;
  /// Whether some values make it throw.
  bool throws = false;
};

/// The cost that repays waking a worker.
inline constexpr std::int64_t kCostPerWorker = 1 << 17;

/// `input` is the dtype of the op's last input. A cast to the same dtype copies.
Routine find_routine(std::string_view op, DType input, DType result);

/// The vector routine for the same, whose `run` is null if there is none.
Routine find_vector_routine(std::string_view op, DType input, DType result);

/// For float32: `outer` with the result of `inner` as its input number `position`, in one loop. It
/// takes inner's inputs and then outer's others. `run` is null if there is no such routine.
Routine find_paired_routine(std::string_view outer, std::size_t position, std::string_view inner);

/// For float32: `average + (x - average) * rate`, with `x` perhaps squared first. It takes them in
/// the order x, average, rate. Most of an optimizer's work is this.
Routine find_averaging_routine(bool squares);

/// For float32: fills each row of the result with the first element of that row of the input.
Routine find_spreading_routine();

/// Every op that has routines.
std::vector<std::string_view> routine_names();

}  // namespace tideflow::cpu
