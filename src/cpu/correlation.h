// The kernel behind a convolution and its transpose: the windows of input 0, as the rows of a
// matrix, times the filters in input 1.
#pragma once

#include <cstdint>

#include "cpu/product.h"
#include "graph/windows.h"

namespace tideflow::cpu {

/// The weight from `input` to `output` of a group, at a window's `tap`, lies at
/// `tap_offsets[tap] + group * group_stride + input * input_stride + output * output_stride`.
struct FilterLayout {
  std::int64_t groups = 1;
  /// The channels of one group.
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  Ints tap_offsets;
  std::int64_t group_stride = 0;
  std::int64_t input_stride = 0;
  std::int64_t output_stride = 0;
};

/// The result has a row for each window, and a column for each output of each group.
Kernel bind_correlation(DType dtype, const graph::Windows& windows, FilterLayout filters,
                        SharedEpilogue epilogue);

/// How many workers a convolution deserves, in any direction. Each window has `depth` elements for
/// each of `outputs`.
int convolution_workers(std::int64_t windows, std::int64_t depth, std::int64_t outputs);

}  // namespace tideflow::cpu
