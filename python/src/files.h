// What the bindings of file formats share.
#pragma once

#include <vector>

#include "bindings.h"
#include "tideflow/io/compression.h"
#include "tideflow/io/file.h"

namespace tideflow::python {

/// The path that an op takes: a string tensor, which may be traced.
struct PathTensor {
  Tensor name;
};
using Paths = std::vector<io::Path>;

TIDEFLOW_ARGUMENT(PathTensor, "tideflow._files.PathLike");
TIDEFLOW_ARGUMENT(io::Path, "tideflow._files.PathLike");
/// One path, or a sequence, a tensor or a dataset of them.
TIDEFLOW_ARGUMENT(Paths, "object");
/// None is no compression.
TIDEFLOW_ARGUMENT(io::Compression, "str");

void bind_examples(nb::module_& m);
void bind_images(nb::module_& m);
void bind_npy(nb::module_& m);

}  // namespace tideflow::python
