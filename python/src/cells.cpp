// Cells: the stock ones, those made of others, and the adapter for a user's.

#include "cells.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "nests.h"
#include "tideflow/nn/cell_wrappers.h"
#include "tideflow/nn/conv1d_cell.h"
#include "tideflow/ops/shapes.h"
#include "tideflow/seq2seq/attention_wrapper.h"

namespace tideflow::python {
namespace {

nb::object cell_protocol(const char* function) {
  return nb::module_::import_("tideflow._cells").attr(function);
}

/// Presents a Python layer as a cell.
class CellAdapter final : public Cell {
 public:
  explicit CellAdapter(Layer& layer) : Cell({.dtype = layer.dtype()}), layer_(add("cell", layer)) {}

  Layer& as_argument() override { return layer_; }

  /// Without a name, the layer has the adapter's path.
  std::vector<Member> members() const override {
    std::vector<Member> members = Cell::members();
    for (Member& member : members) member.name.clear();
    return members;
  }

  Nest initial_state(const Dim& batch, DType /*dtype*/) override {
    const Nest size = batch.is_known() ? Nest::of(batch.value()) : Nest(to_tensor(batch));
    const HeldGil gil;
    return nest_from_python(
        cell_protocol("initial_state")(module_to_python(layer_), nest_to_python(size)),
        Leaves::tensors);
  }

  /// Attention has no initial state to compare with, for want of a memory.
  Nest fit_state(const Nest& given, const Dim& batch) override {
    const std::vector<Ref<Module>> parts = submodules();
    const bool attends = std::any_of(parts.begin(), parts.end(), [](const Ref<Module>& part) {
      return dynamic_cast<const seq2seq::AttentionWrapper*>(part.get()) != nullptr;
    });
    return attends ? given : Cell::fit_state(given, batch);
  }

  Nest map_hidden(const Nest& state,
                  const std::function<Tensor(const Tensor&)>& replace) const override {
    const auto* stock = dynamic_cast<const Cell*>(&layer_);
    return stock != nullptr ? stock->map_hidden(state, replace) : Cell::map_hidden(state, replace);
  }

 protected:
  void on_build(const InputSpecs& inputs) override { layer_.build_own_weights(inputs); }
  bool awaits_variables() const override { return false; }

  CellResult step(const Nest& inputs, const Nest& state, const CallArguments& arguments) override {
    const HeldGil gil;
    nb::dict named;
    for (const auto& [name, value] : arguments.named) named[name.c_str()] = nest_to_python(value);
    const Nest result =
        nest_from_python(cell_protocol("step")(module_to_python(layer_), nest_to_python(inputs),
                                               nest_to_python(state), named),
                         Leaves::values);
    return {result.at(0), result.at(1)};
  }

 private:
  Layer& layer_;
};

Any stock_initial_state(Cell& self, Like<Dim> batch_size) {
  const Dim batch = *batch_size;
  return nest_to_python(without_gil([&] { return self.initial_state(batch, self.dtype()); }));
}

template <class T>
void init_stock_cell(Self<T> self, const nb::args& positional, const nb::kwargs& keywords) {
  take_performance_hint(self.h, keywords, "implementation", nb::make_tuple(2, 1));
  init_stock_layer(self, positional, keywords);
  show_cell_sizes(self.h, *self.p);
}

void bind_stock_cells(nb::module_& m) {
  nb::class_<StockCell, Cell>(m, "_StockCell", module_slots())
      .def_prop_ro("kernel", &StockCell::kernel, "None until the cell is built.")
      .def_prop_ro("recurrent_kernel", &StockCell::recurrent_kernel)
      .def_prop_ro("bias", &StockCell::bias);
  def_stock_layer<SimpleRNNCell, StockCell>(
      m, "SimpleRNNCell", "One step of a fully connected recurrent layer. The state is [h].",
      init_stock_cell);
  def_stock_layer<LSTMCell, StockCell>(m, "LSTMCell", "One step of an LSTM. The state is [h, c].",
                                       init_stock_cell);
  def_stock_layer<GRUCell, StockCell>(m, "GRUCell", "One step of a GRU. The state is [h].",
                                      init_stock_cell);
}

nb::list stacked_cells(const StackedRNNCells& self) {
  nb::list cells;
  for (const Ref<Cell>& cell : self.cells()) cells.append(cell_to_python(*cell));
  return cells;
}

nb::object adapted_cells(nb::handle objects) {
  nb::list cells;
  for (const nb::handle object : objects) cells.append(adapted_cell(object));
  return cells;
}

void bind_stacked_cells(nb::module_& m) {
  def_stock_layer<StackedRNNCells, Cell, true>(
      m, "StackedRNNCells", "Feeds each cell's output to the next. Its state lists theirs.",
      [](Self<StackedRNNCells> self, const nb::args& positional, const nb::kwargs& keywords) {
        init_stock_layer(self, adapt_wrapped("cells", adapted_cells, positional, keywords),
                         keywords);
      })
      .def_prop_ro("cells", stacked_cells)
      .def_prop_ro("state_size",
                   [](const StackedRNNCells& self) {
                     nb::list sizes;
                     for (const nb::handle cell : stacked_cells(self)) {
                       sizes.append(cell.attr("state_size"));
                     }
                     return sizes;
                   })
      .def_prop_ro("output_size", [](const StackedRNNCells& self) -> Any {
        return cell_protocol("output_size")(cell_to_python(*self.cells().back()));
      });
}

void bind_dropout_wrapper(nb::module_& m) {
  def_stock_layer<DropoutWrapper, Cell, true>(
      m, "DropoutWrapper",
      "In training, drops these shares of a cell's inputs, outputs and next state; an LSTM's "
      "memory is spared. Each step draws new masks, unless `per_sequence` is set.",
      init_around_cell)
      .def_prop_ro("cell",
                   [](const DropoutWrapper& self) -> Any { return cell_to_python(self.cell()); })
      .def_prop_ro("state_size",
                   [](const DropoutWrapper& self) -> Any {
                     return nb::getattr(cell_to_python(self.cell()), "state_size");
                   })
      .def_prop_ro("output_size", [](const DropoutWrapper& self) -> Any {
        return cell_protocol("output_size")(cell_to_python(self.cell()));
      });
}

nb::object steppable_convolution(nb::handle layer) {
  if (!nb::isinstance<Conv1D>(layer)) throw_expected("a Conv1D", layer);
  if (!layer.type().attr("call").is(nb::type<Layer>().attr("call"))) {
    throw ValueError("Conv1DCell cannot step a subclass that has a `call` of its own.");
  }
  return nb::borrow(layer);
}

void bind_conv1d_cell(nb::module_& m) {
  def_stock_layer<Conv1DCell, Cell, true>(
      m, "Conv1DCell",
      "Runs a causal `Conv1D` one step at a time, with its weights. The state is [a ring of the "
      "latest inputs, where in it the oldest is].",
      [](Self<Conv1DCell> self, const nb::args& positional, const nb::kwargs& keywords) {
        init_stock_layer(self, adapt_wrapped("layer", steppable_convolution, positional, keywords),
                         keywords);
      })
      .def_prop_ro("layer",
                   [](const Conv1DCell& self) -> nb::typed<nb::object, Conv1D> {
                     return module_to_python(self.layer());
                   })
      .def_prop_ro("output_size",
                   [](const Conv1DCell& self) { return self.layer().options().filters; })
      .def(
          "state_after",
          [](Conv1DCell& self, Like<Tensor> prompt) -> Any {
            const Tensor inputs = *prompt;
            return nest_to_python(without_gil([&] { return self.state_after(inputs); }));
          },
          "prompt"_a,
          "The state after stepping through [batch, time, channels], without taking the steps.");
}

}  // namespace

nb::object adapted_cell(nb::handle object) {
  if (is_list_or_tuple(object)) return nb::type<StackedRNNCells>()(object);
  const bool is_foreign = from_python<bool>(cell_protocol("needs_adapter")(object));
  return is_foreign ? nb::type<CellAdapter>()(object) : nb::borrow(object);
}

Ref<Cell> cell_from_python(nb::handle object) { return nb::cast<Cell&>(adapted_cell(object)); }

nb::object cell_to_python(Cell& cell) { return module_to_python(cell.as_argument()); }

nb::args adapt_wrapped(const char* parameter, nb::object (*adapt)(nb::handle),
                       const nb::args& positional, const nb::kwargs& keywords) {
  nb::list arguments(positional);
  if (keywords.contains(parameter) && arguments.empty())
    arguments.append(keywords.attr("pop")(parameter));
  if (arguments.empty()) return positional;
  const nb::object wrapped = adapt(as_argument(parameter, arguments[0]));
  arguments[0] = wrapped;
  if (const nb::list layers = elements_of(wrapped);
      !layers.empty() && keywords.attr("get")("dtype").is_none()) {
    keywords["dtype"] = layers[0].attr("dtype");
  }
  return nb::borrow<nb::args>(nb::tuple(arguments));
}

void take_performance_hint(nb::handle self, const nb::kwargs& keywords, const char* name,
                           const nb::tuple& choices) {
  const nb::object hint = keywords.attr("pop")(name, choices[0]);
  if (PySequence_Contains(choices.ptr(), hint.ptr()) != 1) {
    throw ValueError(
        nb::str("`{}` must be one of {}, not {!r}.").format(name, choices, hint).c_str());
  }
  fix_keywords(self, nb::arg(name) = hint);
}

void show_cell_sizes(nb::handle self, const StockCell& cell) {
  const std::int64_t units = cell.options().units;
  const bool has_memory = dynamic_cast<const LSTMCell*>(&cell) != nullptr;
  nb::inst_dict(self)["state_size"] =
      has_memory ? nb::object(nb::list(nb::make_tuple(units, units))) : nb::cast(units);
  nb::inst_dict(self)["output_size"] = units;
}

LayerOptions wrapper_options(nb::handle self, const Layer& inner, Name name, LayerDType dtype,
                             bool trainable, const nb::kwargs& others) {
  LayerOptions options = layer_options(self, name, dtype, trainable, others);
  options.dtype = (*dtype).value_or(inner.dtype());
  return options;
}

void bind_cells(nb::module_& m) {
  nb::class_<Cell, Layer> cell(
      m, "_Cell", module_slots(),
      "The base of the stock cells. Your own is any layer with a `state_size` and a "
      "`call(inputs, states)` that returns its output and its next states.");
  cell.def("get_initial_state", stock_initial_state, "batch_size"_a,
           "The state before the first step.");
  name_call_parameters(cell, {"inputs", "states", "training"});
  nb::class_<CellAdapter, Cell>(m, "_CellAdapter", module_slots(true))
      .def(nb::init<Layer&>(), "layer"_a);
  bind_stock_cells(m);
  bind_stacked_cells(m);
  bind_dropout_wrapper(m);
  bind_conv1d_cell(m);
}

}  // namespace tideflow::python
