// Between Python's cells and the library's.
#pragma once

#include <nanobind/nanobind.h>

#include "stock_layers.h"
#include "tideflow/nn/cell.h"

namespace tideflow::python {

/// A stock cell as it is. Any other layer that follows Keras's protocol for cells gets an adapter,
/// which adds nothing to its keys, and a list becomes `StackedRNNCells`.
Ref<Cell> cell_from_python(nb::handle object);
/// The object that a cell was made from.
nb::object cell_to_python(Cell& cell);

/// `layer_options` for a layer around `inner`, whose dtype it has unless it is given one.
LayerOptions wrapper_options(nb::handle self, const Layer& inner, Name name, LayerDType dtype,
                             bool trainable, const nb::kwargs& others);

void bind_cells(nb::module_& m);
void bind_conv1d_cell(nb::module_& m);

}  // namespace tideflow::python
