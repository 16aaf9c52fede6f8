// How elementwise work rides on a product: the product hands over each finished block while it is
// still in cache, and never writes it to memory itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "cpu/kernels.h"

namespace tideflow::cpu {

/// Part of a product's result, seen as a matrix whose columns are the last axis.
struct Block {
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  std::int64_t first_column = 0;
  std::int64_t columns = 0;
  const void* values = nullptr;
  /// In elements. Blocks whose rows follow each other without a gap, and span every column, are
  /// the fastest.
  std::int64_t row_stride = 0;
};

/// An input of a fused kernel, as contiguous rows that line up with a product's. In elements.
struct AddedInput {
  std::size_t input = 0;
  std::int64_t offset = 0;
  std::int64_t row_stride = 0;
};

class Epilogue {
 public:
  virtual ~Epilogue() = default;
  /// Set if the only output is the sum of the product and this, in float32. A product may then add
  /// it while its own sums are in registers, and not call `run`.
  virtual std::optional<AddedInput> only_adds() const { return std::nullopt; }
  /// What each worker must give `run`; a multiple of the cache line.
  virtual std::size_t scratch_bytes() const = 0;
  /// Computes this block of every output of the fused kernel that was called with `args`.
  virtual void run(const KernelArgs& args, const Block& block, std::byte* scratch) const = 0;
};

/// The kernel of a fused node that starts with the product `spec`. It reads inputs 0 and 1, and
/// passes every element of the product to `epilogue` exactly once.
Kernel bind_product(const KernelSpec& spec, std::shared_ptr<const Epilogue> epilogue);

}  // namespace tideflow::cpu
