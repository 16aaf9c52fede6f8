// Kernels that exist to throw or to warn.
#include <algorithm>
#include <string>

#include "core/format.h"
#include "cpu/kernels.h"
#include "tideflow/core/error.h"

namespace tideflow::cpu {
namespace {

Kernel bind_check_range(const KernelSpec& spec) {
  return {[is_wide = spec.dtype(0) == int64, count = spec.attrs.ints("count")[0],
           stride = spec.attrs.integer("stride"), size = spec.attrs.ints("size")[0],
           action = spec.attrs.text("action")](const KernelArgs& args) {
    const std::int64_t first =
        is_wide ? *args.input<std::int64_t>(0) : *args.input<std::int32_t>(0);
    *args.output<std::int64_t>() = count > 0 ? first : 0;
    std::int64_t inside = 0;
    if (first >= 0 && first < size) {
      inside = count == 1 ? 1 : (stride > 0 ? size - 1 - first : -first) / stride + 1;
    }
    if (count <= inside) return;
    const std::int64_t index = first + inside * stride;
    throw IndexError(index < 0 ? fmt::format("cannot {} at the negative index {}.", action, index)
                               : fmt::format("cannot {} at index {}, outside its range [0, {}).",
                                             action, index, size));
  }};
}

Kernel bind_check_true(const KernelSpec& spec) {
  return {[message = spec.attrs.text("message")](const KernelArgs& args) {
    if (!*args.input<bool>(0)) throw ValueError(message);
  }};
}

Kernel bind_warn_if(const KernelSpec& spec) {
  return {[message = spec.attrs.text("message")](const KernelArgs& args) {
    if (*args.input<bool>(0)) warn_once(message);
  }};
}

}  // namespace

KernelFamily check_kernels() {
  return {{"check_range", bind_check_range},
          {"check_true", bind_check_true},
          {"warn_if", bind_warn_if}};
}

}  // namespace tideflow::cpu
