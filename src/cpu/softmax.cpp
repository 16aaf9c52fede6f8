#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily softmax_kernels() { return {}; }

}  // namespace tideflow::cpu
