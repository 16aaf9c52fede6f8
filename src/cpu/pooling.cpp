#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily pooling_kernels() { return {}; }

}  // namespace tideflow::cpu
