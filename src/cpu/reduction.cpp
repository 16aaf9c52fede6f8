#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily reduction_kernels() { return {}; }

}  // namespace tideflow::cpu
