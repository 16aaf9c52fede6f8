// The CPU's kernels, by family. `device.cpp` joins the families into one table.
#pragma once

#include <string_view>
#include <vector>

#include "graph/kernel.h"

namespace tideflow::cpu {

using graph::Kernel;
using graph::KernelArgs;
using graph::KernelSpec;

struct KernelEntry {
  std::string_view op;
  Kernel (*bind)(const KernelSpec&);
};

using KernelFamily = std::vector<KernelEntry>;

KernelFamily elementwise_kernels();
KernelFamily fused_kernels();
KernelFamily reduction_kernels();
KernelFamily scan_kernels();
KernelFamily softmax_kernels();
KernelFamily matmul_kernels();
KernelFamily packed_kernels();
KernelFamily convolution_kernels();
KernelFamily pooling_kernels();
KernelFamily movement_kernels();
KernelFamily indexing_kernels();
KernelFamily position_kernels();
KernelFamily sorting_kernels();
KernelFamily random_kernels();
KernelFamily check_kernels();
KernelFamily factorization_kernels();

}  // namespace tideflow::cpu
