#pragma once

#include "graph/kernel.h"

namespace tideflow::cpu {

const graph::Device& device();

}  // namespace tideflow::cpu
