// Convolutions in which each channel has one filter of its own, and gives one output. As matrices
// they would fill a single lane, so these kernels run along the channels instead.
#pragma once

#include "cpu/product.h"
#include "graph/windows.h"

namespace tideflow::cpu {

/// `filters` is [height, width, inputs of a group, outputs].
inline bool is_depthwise(const graph::Windows& windows, const Shape& filters) {
  return windows.channels > 1 && filters[2] == 1 && filters[3] == windows.channels;
}

/// `windows` are those of the forward convolution, for all three.
Kernel bind_depthwise(DType dtype, const graph::Windows& windows, SharedEpilogue epilogue);
Kernel bind_depthwise_transpose(DType dtype, const graph::Windows& windows,
                                SharedEpilogue epilogue);
Kernel bind_depthwise_filter_gradient(const TensorSpec& filters, const graph::Windows& windows,
                                      SharedEpilogue epilogue);

}  // namespace tideflow::cpu
