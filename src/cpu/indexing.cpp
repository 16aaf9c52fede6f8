#include "cpu/kernels.h"

namespace tideflow::cpu {

KernelFamily indexing_kernels() { return {}; }

}  // namespace tideflow::cpu
