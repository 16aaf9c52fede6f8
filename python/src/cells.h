// Between Python's cells and the library's.
#pragma once

#include <nanobind/nanobind.h>

#include "stock_layers.h"
#include "tideflow/nn/stock_cells.h"

namespace tideflow::python {

/// A stock cell as it is. Any other layer that follows Keras's protocol for cells gets an adapter,
/// which adds nothing to its keys, and a list becomes `StackedRNNCells`.
Ref<Cell> cell_from_python(nb::handle object);
/// The object that a cell was made from.
nb::object cell_to_python(Cell& cell);

/// `layer_options` for a layer around `inner`, whose dtype it has unless it is given one.
LayerOptions wrapper_options(nb::handle self, const Layer& inner, Name name, LayerDType dtype,
                             bool trainable, const nb::kwargs& others);

/// Prepares the arguments of a layer whose first one, `parameter`, is what it wraps: passes that
/// through `adapt`, and makes its dtype the default. Returns the positional ones.
nb::args adapt_wrapped(const char* parameter, nb::object (*adapt)(nb::handle),
                       const nb::args& positional, const nb::kwargs& keywords);
/// `cell_from_python`, as an object.
nb::object adapted_cell(nb::handle object);

template <class T>
void init_around_cell(Self<T> self, const nb::args& positional, const nb::kwargs& keywords) {
  init_stock_layer(self, adapt_wrapped("cell", adapted_cell, positional, keywords), keywords);
}

/// Takes a keyword by which Keras chooses among its kernels. Here the compiler does that. The first
/// of `choices` is the default.
void take_performance_hint(nb::handle self, const nb::kwargs& keywords, const char* name,
                           const nb::tuple& choices);
/// Gives `self` the `state_size` and `output_size` of that cell.
void show_cell_sizes(nb::handle self, const StockCell& cell);

void bind_cells(nb::module_& m);

}  // namespace tideflow::python
