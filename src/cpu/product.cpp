#include "cpu/product.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/dispatch.h"
#include "graph/primitives.h"

namespace tideflow::cpu {
namespace {

template <class T>
class PartSum {
 public:
  PartSum(Kernel partial, int parts, const Shape& shape, SharedEpilogue epilogue)
      : partial_(std::move(partial)),
        parts_(parts),
        columns_(shape[-1]),
        rows_(shape.size() / columns_),
        strip_rows_(divide_up(kStripSize, columns_)),
        workers_(workers_for(shape.size() * parts, kElementsPerWorker)),
        destination_(std::move(epilogue), columns_, strip_rows_ * columns_, worker_layout_),
        values_(layout_.add<T>(shape.size() * parts)),
        partial_scratch_(layout_.add<std::byte>(partial_.scratch_bytes)) {}

  std::size_t scratch_bytes() const { return layout_.bytes(); }

  void run(const KernelArgs& args) const {
    void* values = values_.in(args.scratch);
    partial_.run({args.inputs, &values, partial_scratch_.in(args.scratch)});
    run_workers(workers_, worker_layout_.bytes(), [&](int worker, std::byte* scratch) {
      const Outlet<T> outlet = destination_.open(args, scratch);
      for (const Range rows : Blocks(share(rows_, worker, workers_), strip_rows_)) {
        const Matrix<T> sum = outlet.place(rows, {0, columns_});
        add_up(values_.in(args.scratch) + rows.begin * columns_, rows.size() * columns_, sum.data);
        outlet.finish(sum, rows.begin, 0);
      }
    });
  }

 private:
  static constexpr std::int64_t kElementsPerWorker = 50'000;

  void add_up(const T* first_part, std::int64_t count, T* sum) const {
    // Integers wrap around, which is only defined for unsigned ones.
    using Sum = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                            std::type_identity<T>>::type;
    std::copy_n(first_part, count, sum);
    for (int part = 1; part < parts_; ++part) {
      const T* terms = first_part + part * rows_ * columns_;
      for (std::int64_t i = 0; i < count; ++i) {
        sum[i] = static_cast<T>(static_cast<Sum>(sum[i]) + static_cast<Sum>(terms[i]));
      }
    }
  }

  Kernel partial_;
  int parts_;
  std::int64_t columns_;
  std::int64_t rows_;
  std::int64_t strip_rows_;
  int workers_;
  ScratchLayout worker_layout_;
  Destination<T> destination_;
  ScratchLayout layout_;
  ScratchSlot<T> values_;
  ScratchSlot<std::byte> partial_scratch_;
};

struct ProductEntry {
  std::string_view op;
  Kernel (*bind)(const KernelSpec&, SharedEpilogue);
};

constexpr std::array<ProductEntry, 6> kProducts = {{
    {graph::names::kMatmul, bind_matmul},
    {"packed_matmul", bind_packed_matmul},
    {"conv2d", bind_conv2d},
    {"conv2d_transpose", bind_conv2d_transpose},
    {"conv2d_filter_gradient", bind_conv2d_filter_gradient},
    {"max_pool2d_gradient", bind_max_pool2d_gradient},
}};

}  // namespace

Kernel sum_parts(Kernel partial, int parts, const TensorSpec& result, SharedEpilogue epilogue) {
  if (parts == 1 && !epilogue) return partial;
  return dispatch_numeric(result.dtype, [&]<class T>() {
    return kernel_of(PartSum<T>(std::move(partial), parts, result.shape, std::move(epilogue)));
  });
}

Kernel bind_product(const KernelSpec& spec, std::shared_ptr<const Epilogue> epilogue) {
  const TensorSpec& result = spec.outputs[0];
  if (result.shape.size() == 0) return {[](const KernelArgs&) {}};
  if (spec.shape(0).size() == 0 || spec.shape(1).size() == 0) {
    const auto write_zeros = [bytes = result.bytes()](const KernelArgs& args) {
      std::memset(args.outputs[0], 0, bytes);
    };
    return sum_parts({write_zeros}, 1, result, std::move(epilogue));
  }
  for (const ProductEntry& entry : kProducts) {
    if (entry.op == spec.op) return entry.bind(spec, std::move(epilogue));
  }
  throw StateError(fmt::format("the CPU has no kernel for the product \"{}\".", spec.op));
}

}  // namespace tideflow::cpu
