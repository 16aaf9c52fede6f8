// What the kernels of products share: each can write its result, or hand it to an epilogue.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "cpu/blocks.h"
#include "cpu/epilogue.h"
#include "cpu/tile.h"

namespace tideflow::cpu {

/// Null for a product that writes its own result.
using SharedEpilogue = std::shared_ptr<const Epilogue>;

/// The size of a block for an epilogue: enough to repay the call, and still in L1.
inline constexpr std::int64_t kStripSize = 4096;

/// How many multiply-adds repay waking a worker: about ten microseconds' worth.
inline constexpr std::int64_t kProductWorkPerWorker = 400'000;

/// One worker's way to give up blocks of a result, during one run.
template <class T>
class Outlet {
 public:
  /// Into `result`, which holds rows of `columns` from `first_row` on.
  Outlet(T* result, std::int64_t columns, std::int64_t first_row = 0)
      : data_(result), columns_(columns), first_row_(first_row) {}
  /// Through `buffer` to an epilogue.
  Outlet(T* buffer, const Epilogue& epilogue, const KernelArgs& args, std::byte* scratch)
      : data_(buffer), epilogue_(&epilogue), args_(&args), scratch_(scratch) {}

  /// Where to compute this block. It may take the place of the previous one.
  Matrix<T> place(Range rows, Range columns) const {
    if (epilogue_ != nullptr) return {data_, rows.size(), columns.size(), columns.size()};
    return {data_ + (rows.begin - first_row_) * columns_ + columns.begin, rows.size(),
            columns.size(), columns_};
  }

  /// Declares some rows of a placed block complete.
  void finish(const Matrix<T>& values, std::int64_t first_row, std::int64_t first_column) const {
    if (epilogue_ == nullptr) return;
    const Block block{first_row,      values.rows, first_column,
                      values.columns, values.data, values.row_stride};
    epilogue_->run(*args_, block, scratch_);
  }

 private:
  T* data_;
  std::int64_t columns_ = 0;
  std::int64_t first_row_ = 0;
  const Epilogue* epilogue_ = nullptr;
  const KernelArgs* args_ = nullptr;
  std::byte* scratch_ = nullptr;
};

/// Where a bound product sends its result, seen as a matrix of `columns`.
template <class T>
class Destination {
 public:
  Destination() = default;
  /// Adds to a worker's `layout` what it needs to place blocks of up to `block_size` elements.
  Destination(SharedEpilogue epilogue, std::int64_t columns, std::int64_t block_size,
              ScratchLayout& layout)
      : epilogue_(std::move(epilogue)), columns_(columns) {
    if (!epilogue_) return;
    buffer_ = layout.add<T>(block_size);
    epilogue_scratch_ = layout.add<std::byte>(epilogue_->scratch_bytes());
  }

  Outlet<T> open(const KernelArgs& args, std::byte* worker_scratch) const {
    if (!epilogue_) return {args.output<T>(0), columns_};
    return {buffer_.in(worker_scratch), *epilogue_, args, epilogue_scratch_.in(worker_scratch)};
  }

 private:
  SharedEpilogue epilogue_;
  std::int64_t columns_ = 0;
  ScratchSlot<T> buffer_;
  ScratchSlot<std::byte> epilogue_scratch_;
};

/// Does an epilogue's work inside the register tile, where that is only an addition.
class TileAddition {
 public:
  /// Takes `epilogue` away if it can.
  void take_over(SharedEpilogue& epilogue) {
    if (epilogue) added_ = epilogue->only_adds();
    if (added_) epilogue.reset();
  }

  template <class T>
  Addend<T> addend(const KernelArgs& args) const {
    if (!added_) return {};
    return {args.input<T>(added_->input) + added_->offset, added_->row_stride};
  }

 private:
  std::optional<AddedInput> added_;
};

/// The kernel that runs `plan`, an object with `run(args)` and, if its workers share any,
/// `scratch_bytes()`.
template <class Plan>
Kernel kernel_of(Plan plan) {
  std::size_t scratch_bytes = 0;
  if constexpr (requires { plan.scratch_bytes(); }) scratch_bytes = plan.scratch_bytes();
  return {[plan = std::move(plan)](const KernelArgs& args) { plan.run(args); }, scratch_bytes};
}

/// For a product that cannot finish block by block. `partial` writes `parts` arrays like `result`
/// end to end as its output. The kernel returned adds them in order, and delivers the sum.
Kernel sum_parts(Kernel partial, int parts, const TensorSpec& result, SharedEpilogue epilogue);

/// `bind_product` chooses among these. They never see an empty input or output.
Kernel bind_matmul(const KernelSpec& spec, SharedEpilogue epilogue);
Kernel bind_packed_matmul(const KernelSpec& spec, SharedEpilogue epilogue);
Kernel bind_conv2d(const KernelSpec& spec, SharedEpilogue epilogue);
Kernel bind_conv2d_transpose(const KernelSpec& spec, SharedEpilogue epilogue);
Kernel bind_conv2d_filter_gradient(const KernelSpec& spec, SharedEpilogue epilogue);
Kernel bind_max_pool2d_gradient(const KernelSpec& spec, SharedEpilogue epilogue);

/// The entry of any product in a `KernelFamily`.
inline Kernel bind_lone_product(const KernelSpec& spec) { return bind_product(spec, nullptr); }

}  // namespace tideflow::cpu
