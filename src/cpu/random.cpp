#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily random_kernels() { return {}; }

}  // namespace tideflow::cpu
