#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily movement_kernels() { return {}; }

}  // namespace tideflow::cpu
