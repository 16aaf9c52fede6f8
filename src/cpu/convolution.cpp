#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily convolution_kernels() { return {}; }

}  // namespace tideflow::cpu
