#pragma once

#include <nanobind/nanobind.h>

namespace tideflow::python {

void bind_onnx(nanobind::module_ m);

}  // namespace tideflow::python
