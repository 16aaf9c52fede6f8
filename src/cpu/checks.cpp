// Kernels that exist to throw or to warn.
#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

#include "core/dispatch.h"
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
    // It wraps around if a damaged file has given a vast stride.
    const auto index =
        static_cast<std::int64_t>(first + static_cast<std::uint64_t>(inside) * stride);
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

template <class T>
std::string_view describe_non_finite(const T* x, std::int64_t count) {
  int has_nan = 0;
  int has_infinity = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    has_nan |= static_cast<int>(std::isnan(x[i]));
    has_infinity |= static_cast<int>(std::isinf(x[i]));
  }
  if (has_nan != 0) return has_infinity != 0 ? "NaN and infinity" : "NaN";
  return has_infinity != 0 ? "infinity" : "";
}

Kernel bind_check_numerics(const KernelSpec& spec) {
  return dispatch_floating(spec.dtype(0), [&]<class T>() -> Kernel {
    return {.run =
                [count = spec.shape(0).size(), message = spec.attrs.text("message"),
                 origin = spec.attrs.text("origin")](const KernelArgs& args) {
                  const T* x = args.input<T>(0);
                  const std::string_view found = describe_non_finite(x, count);
                  if (!found.empty()) {
                    throw NumericsError(fmt::format("{}: found {} in {}.", message, found, origin));
                  }
                  if (x != args.output<T>()) std::copy_n(x, count, args.output<T>());
                },
            .overwrites = {{0, 0}}};
  });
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
          {"check_numerics", bind_check_numerics},
          {"warn_if", bind_warn_if}};
}

}  // namespace tideflow::cpu
