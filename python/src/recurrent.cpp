// The layers that run cells. `tideflow/keras/_recurrent.py` adds LSTM and its kin.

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

MergeMode keep_merge_mode(nb::handle self, const OptionalName& name) {
  fix_keywords(self, "merge_mode"_a = name);
  return name ? merge_mode_named(*name) : MergeMode::none;
}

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
  auto type = def_layer<RNN, Layer, true>(
      m, "RNN", "Runs a cell, or a list of stacked cells, over [batch, time, ...].",
      [](Self<RNN> self, nb::handle cell, bool return_sequences, bool return_state,
         bool go_backwards, bool stateful, bool unroll, bool zero_output_for_mask, Name name,
         LayerDType dtype, bool trainable, const nb::kwargs& others) {
        fix_keywords(self.h, "return_sequences"_a = return_sequences,
                     "return_state"_a = return_state, "stateful"_a = stateful, "unroll"_a = unroll);
        const Ref<Cell> inner = cell_from_python(cell);
        const LayerOptions common = wrapper_options(self.h, *inner, name, dtype, trainable, others);
        new (self.p) Overridable<RNN>(
            inner, RNNOptions{return_sequences, return_state, go_backwards, stateful, unroll,
                              zero_output_for_mask, common.name, common.dtype, trainable});
      },
      "cell"_a, "return_sequences"_a = false, "return_state"_a = false, "go_backwards"_a = false,
      "stateful"_a = false, "unroll"_a = false, "zero_output_for_mask"_a = false, nb::kw_only());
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

void bind_bidirectional(nb::module_& m) {
  auto type = def_layer<Bidirectional, Layer, true>(
      m, "_Bidirectional", "Runs two layers in opposite directions, and merges their outputs.",
      [](Self<Bidirectional> self, RNN& forward, RNN& backward, const OptionalName& merge_mode,
         Name name, LayerDType dtype, bool trainable, const nb::kwargs& others) {
        const RNNOptions& inner = forward.options();
        fix_keywords(self.h, "return_sequences"_a = inner.return_sequences,
                     "return_state"_a = inner.return_state, "stateful"_a = inner.stateful);
        const LayerOptions common =
            wrapper_options(self.h, forward, name, dtype, trainable, others);
        new (self.p) Overridable<Bidirectional>(
            forward, BidirectionalOptions{keep_merge_mode(self.h, merge_mode), backward,
                                          common.name, common.dtype, trainable});
      },
      "forward_layer"_a, "backward_layer"_a, "merge_mode"_a.none(), nb::kw_only());
  def_sequence_methods(type);
  type.def_prop_ro("forward_layer",
                   [](const Bidirectional& self) -> nb::typed<nb::object, RNN> {
                     return module_to_python(self.forward_layer());
                   })
      .def_prop_ro("backward_layer", [](const Bidirectional& self) -> nb::typed<nb::object, RNN> {
        return module_to_python(self.backward_layer());
      });
}

void bind_mdlstm(nb::module_& m) {
  def_layer<MDLSTM, Layer, true>(
      m, "MDLSTM",
      "A two-dimensional LSTM, run from each corner. It maps [batch, height, width, channels] to "
      "[batch, rows, columns, units], with a step for each window, and pads images to fit.",
      [](Self<MDLSTM> self, std::int64_t units, Like<Size2D> window, const OptionalName& merge_mode,
         nb::handle kernel_initializer, nb::handle bias_initializer, Name name, LayerDType dtype,
         bool trainable, const nb::kwargs& others) {
        const Size2D size = *window;
        fix_keywords(self.h, "units"_a = units,
                     "window"_a = nb::make_tuple(size.height, size.width));
        construct(self.p,
                  MDLSTMOptions{units, size, keep_merge_mode(self.h, merge_mode),
                                keep_initializer(self.h, "kernel_initializer", kernel_initializer),
                                keep_initializer(self.h, "bias_initializer", bias_initializer)},
                  layer_options(self.h, name, dtype, trainable, others));
      },
      "units"_a, "window"_a = 1, "merge_mode"_a.none() = "ave",
      "kernel_initializer"_a = "glorot_uniform", "bias_initializer"_a = "zeros", nb::kw_only());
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
      const nb::gil_scoped_acquire gil;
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
  bind_bidirectional(m);
  bind_mdlstm(m);
  m.def("feed_back", feed_back_in_python, "cell"_a, "inputs"_a, "steps"_a,
        "initial_state"_a = nb::none(), "next_input"_a = nb::none(), "training"_a = nb::none(),
        "Takes `steps` steps of a cell from `inputs`, and feeds each output back, through "
        "`next_input` if it is given. Returns the outputs, as [steps, batch, ...], and the last "
        "state.");
}

}  // namespace tideflow::python
