// The layers that run cells.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "cells.h"
#include "nests.h"
#include "tideflow/nn/bidirectional.h"
#include "tideflow/nn/mdlstm.h"
#include "tideflow/nn/rnn.h"

namespace tideflow::python {
namespace {

/// What `RNN` and `Bidirectional` have in common.
template <class T, class... Extra>
void def_sequence_methods(nb::class_<T, Extra...>& type) {
  name_call_parameters(type, {"sequences", "initial_state", "mask", "training"});
  type.def_prop_ro(
      "states",
      [](const T& self) -> std::optional<Variables> {
        Variables states = self.states();
        if (states.empty()) return std::nullopt;
        return states;
      },
      "The variables that hold the state between calls. None unless it is stateful and built.");
  for (const char* name : {"reset_state", "reset_states"}) {
    type.def(name, &T::reset_state, kReleaseGil, "Sets `states` to the initial state.");
  }
}

void bind_rnn(nb::module_& m) {
  auto type = def_stock_layer<RNN, Layer, true>(
      m, "RNN", "Runs a cell, or a list of stacked cells, over [batch, time, ...].",
      init_around_cell);
  def_sequence_methods(type);
  type.def_prop_ro("cell", [](const RNN& self) -> Any { return cell_to_python(self.cell()); })
      .def_prop_rw(
          "go_backwards", [](const RNN& self) { return self.options().go_backwards; },
          &RNN::set_go_backwards)
      .def_prop_rw(
          "zero_output_for_mask",
          [](const RNN& self) { return self.options().zero_output_for_mask; },
          &RNN::set_zero_output_for_mask)
      .def(
          "get_initial_state",
          [](const RNN& self, Like<Dim> batch_size) -> Any {
            const Dim batch = *batch_size;
            Cell& cell = self.cell();
            const Nest state = without_gil([&] { return cell.initial_state(batch, cell.dtype()); });
            return nest_to_python(state.kind() == Nest::Kind::tensor ? Nest::list({state}) : state);
          },
          "batch_size"_a, "The cell's state before the first step.");
}

template <class T>
void init_stock_rnn(Self<T> self, const nb::args& positional, const nb::kwargs& keywords) {
  take_performance_hint(self.h, keywords, "implementation", nb::make_tuple(2, 1));
  take_performance_hint(self.h, keywords, "use_cudnn", nb::make_tuple("auto", true, false));
  init_stock_layer(self, positional, keywords);
  StockCell& cell = self.p->cell();
  const nb::object cell_object = module_to_python(cell);
  show_options(cell_object, cell.config());
  for (const nb::handle object : {self.h, nb::handle(cell_object)}) show_cell_sizes(object, cell);
}

nb::object required_rnn(nb::handle layer) {
  if (nb::isinstance<RNN>(layer)) return nb::borrow(layer);
  throw ValueError(nb::str("Bidirectional wraps an RNN, but got {!r}.").format(layer).c_str());
}

/// Python makes the backward layer, since only it can copy a subclass.
void init_bidirectional(Self<Bidirectional> self, const nb::args& positional,
                        const nb::kwargs& keywords) {
  const nb::args arguments = adapt_wrapped("layer", required_rnn, positional, keywords);
  const bool has_backward =
      arguments.size() > 3 || !keywords.attr("get")("backward_layer").is_none();
  if (!has_backward && !arguments.empty()) {
    keywords["backward_layer"] =
        nb::module_::import_("tideflow._cloning").attr("backward_copy")(arguments[0]);
  }
  init_stock_layer(self, arguments, keywords);
  const RNNOptions& inner = self.p->forward_layer().options();
  fix_keywords(self.h, "return_sequences"_a = inner.return_sequences,
               "return_state"_a = inner.return_state, "stateful"_a = inner.stateful);
}

void bind_bidirectional(nb::module_& m) {
  auto type = def_stock_layer<Bidirectional, Layer, true>(
      m, "Bidirectional",
      "Runs `layer` forwards and a copy with its own weights backwards, and merges their outputs. "
      "`merge_mode` is concat, sum, mul, ave, or None for a list of both.",
      init_bidirectional);
  def_sequence_methods(type);
  for (const char* name : {"layer", "forward_layer"}) {
    type.def_prop_ro(name, [](const Bidirectional& self) -> nb::typed<nb::object, RNN> {
      return module_to_python(self.forward_layer());
    });
  }
  type.def_prop_ro("backward_layer", [](const Bidirectional& self) -> nb::typed<nb::object, RNN> {
    return module_to_python(self.backward_layer());
  });
}

nb::typed<nb::tuple, nb::any, nb::any> feed_back_in_python(nb::handle cell, nb::handle inputs,
                                                           Like<Dim> steps,
                                                           nb::handle initial_state,
                                                           nb::handle next_input,
                                                           Like<std::optional<bool>> training) {
  const Ref<Cell> stepped = cell_from_python(cell);
  const Nest first = nest_from_python(inputs, Leaves::tensors);
  const Dim count = *steps;
  FeedBackOptions options{.initial_state = nest_from_python(initial_state, Leaves::values),
                          .training = *training};
  if (!next_input.is_none()) {
    options.next_input = [next_input](const Nest& output) {
      const HeldGil gil;
      return nest_from_python(next_input(nest_to_python(output)), Leaves::tensors);
    };
  }
  const CellResult result = without_gil([&] { return feed_back(*stepped, first, count, options); });
  return nb::make_tuple(nest_to_python(result.output), nest_to_python(result.state));
}

}  // namespace

void bind_recurrent(nb::module_ m) {
  bind_cells(m);
  bind_rnn(m);
  def_stock_layer<SimpleRNN, RNN, true>(m, "SimpleRNN", "An `RNN` over a `SimpleRNNCell`.",
                                        init_stock_rnn);
  def_stock_layer<LSTM, RNN, true>(m, "LSTM", "An `RNN` over an `LSTMCell`.", init_stock_rnn);
  def_stock_layer<GRU, RNN, true>(m, "GRU", "An `RNN` over a `GRUCell`.", init_stock_rnn);
  bind_bidirectional(m);
  def_stock_layer<MDLSTM, Layer, true>(
      m, "MDLSTM",
      "A two-dimensional LSTM, run from each corner. It maps [batch, height, width, channels] to "
      "[batch, rows, columns, units], with a step for each window, and pads images to fit.");
  m.def(
      "_arguments_of", [](const Layer& layer) -> Any { return option_to_python(layer.config()); },
      "layer"_a, "The config of a stock layer, with its layers and functions as objects.");
  m.def("feed_back", feed_back_in_python, "cell"_a, "inputs"_a, "steps"_a,
        "initial_state"_a = nb::none(), "next_input"_a = nb::none(), "training"_a = nb::none(),
        "Takes `steps` steps of a cell from `inputs`, and feeds each output back, through "
        "`next_input` if it is given. Returns the outputs, as [steps, batch, ...], and the last "
        "state.");
}

}  // namespace tideflow::python
