#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily sorting_kernels() { return {}; }

}  // namespace tideflow::cpu
