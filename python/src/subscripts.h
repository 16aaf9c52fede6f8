// From what stands between Python's brackets to the library's indices.
#pragma once

#include <vector>

#include "arguments.h"
#include "tideflow/ops/indexing.h"

namespace tideflow::python {

using Indices = std::vector<Index>;

TIDEFLOW_ARGUMENT(Indices, "typing.Any");

}  // namespace tideflow::python
