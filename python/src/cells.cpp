// Cells: the stock ones, those made of others, and the adapter for a user's.

#include "cells.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "nests.h"
#include "tideflow/nn/cell_wrappers.h"
#include "tideflow/nn/stock_cells.h"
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

  Layer& layer() const { return layer_; }

  /// Without a name, the layer has the adapter's path.
  std::vector<Member> members() const override {
    std::vector<Member> members = Cell::members();
    for (Member& member : members) member.name.clear();
    return members;
  }

  Nest initial_state(const Dim& batch, DType /*dtype*/) override {
    const Nest size = batch.is_known() ? Nest::of(batch.value()) : Nest(to_tensor(batch));
    const nb::gil_scoped_acquire gil;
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
    const nb::gil_scoped_acquire gil;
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

/// The constructor arguments that every stock cell has.
struct StockArguments {
  std::int64_t units;
  nb::handle activation;
  bool use_bias;
  nb::handle kernel_initializer;
  nb::handle recurrent_initializer;
  nb::handle bias_initializer;
  double dropout;
  double recurrent_dropout;
  OptionalInt seed;
};

/// They choose among Keras's kernels. Here the compiler does that.
void take_performance_hints(nb::handle self, const nb::kwargs& others) {
  const auto take = [&](const char* name, const nb::tuple& choices) {
    const nb::object hint = others.attr("pop")(name, choices[0]);
    if (PySequence_Contains(choices.ptr(), hint.ptr()) != 1) {
      throw ValueError(
          nb::str("`{}` must be one of {}, not {!r}.").format(name, choices, hint).c_str());
    }
    fix_keywords(self, nb::arg(name) = hint);
  };
  take("implementation", nb::make_tuple(2, 1));
  take("use_cudnn", nb::make_tuple("auto", true, false));
}

CellOptions keep_cell_options(nb::handle self, const StockArguments& given, nb::handle state_size,
                              const nb::kwargs& others) {
  fix_keywords(self, "units"_a = given.units, "dropout"_a = given.dropout,
               "recurrent_dropout"_a = given.recurrent_dropout, "seed"_a = given.seed);
  take_performance_hints(self, others);
  keep_weight_options(self, given.use_bias, others);
  take_unset_options(self, others, {"recurrent_regularizer", "recurrent_constraint"});
  nb::inst_dict(self)["state_size"] = state_size;
  nb::inst_dict(self)["output_size"] = given.units;
  return {
      .units = given.units,
      .activation = keep_activation(self, given.activation),
      .use_bias = given.use_bias,
      .kernel_initializer = keep_initializer(self, "kernel_initializer", given.kernel_initializer),
      .recurrent_initializer =
          keep_initializer(self, "recurrent_initializer", given.recurrent_initializer),
      .bias_initializer = keep_initializer(self, "bias_initializer", given.bias_initializer),
      .dropout = given.dropout,
      .recurrent_dropout = given.recurrent_dropout,
      .seed = given.seed};
}

/// An LSTM and a GRU each have one switch of their own, which is on by default.
template <class T>
void bind_gated_cell(nb::module_& m, const char* class_name, const char* doc,
                     const char* switch_name, std::optional<bool> CellOptions::* switch_option) {
  def_layer<T, StockCell>(
      m, class_name, doc,
      [=](Self<T> self, std::int64_t units, nb::handle activation, nb::handle recurrent_activation,
          bool use_bias, nb::handle kernel_initializer, nb::handle recurrent_initializer,
          nb::handle bias_initializer, bool is_on, double dropout, double recurrent_dropout,
          OptionalInt seed, Name name, LayerDType dtype, bool trainable, const nb::kwargs& others) {
        const nb::object state_size = std::is_same_v<T, LSTMCell>
                                          ? nb::object(nb::list(nb::make_tuple(units, units)))
                                          : nb::cast(units);
        CellOptions options = keep_cell_options(
            self.h,
            {units, activation, use_bias, kernel_initializer, recurrent_initializer,
             bias_initializer, dropout, recurrent_dropout, seed},
            state_size, others);
        options.recurrent_activation =
            keep_activation(self.h, recurrent_activation, "recurrent_activation");
        options.*switch_option = is_on;
        fix_keywords(self.h, nb::arg(switch_name) = is_on);
        construct(self.p, options, layer_options(self.h, name, dtype, trainable, others));
      },
      "units"_a, "activation"_a.none() = "tanh", "recurrent_activation"_a.none() = "sigmoid",
      "use_bias"_a = true, "kernel_initializer"_a = "glorot_uniform",
      "recurrent_initializer"_a = "orthogonal", "bias_initializer"_a = "zeros", nb::kw_only(),
      nb::arg(switch_name) = true, "dropout"_a = 0.0, "recurrent_dropout"_a = 0.0,
      "seed"_a = nb::none());
}

void bind_stock_cells(nb::module_& m) {
  nb::class_<StockCell, Cell>(m, "_StockCell", module_slots())
      .def_prop_ro("kernel", &StockCell::kernel, "None until the cell is built.")
      .def_prop_ro("recurrent_kernel", &StockCell::recurrent_kernel)
      .def_prop_ro("bias", &StockCell::bias);
  def_layer<SimpleRNNCell, StockCell>(
      m, "SimpleRNNCell", "One step of a fully connected recurrent layer. The state is [h].",
      [](Self<SimpleRNNCell> self, std::int64_t units, nb::handle activation, bool use_bias,
         nb::handle kernel_initializer, nb::handle recurrent_initializer,
         nb::handle bias_initializer, double dropout, double recurrent_dropout, OptionalInt seed,
         Name name, LayerDType dtype, bool trainable, const nb::kwargs& others) {
        const CellOptions options = keep_cell_options(
            self.h,
            {units, activation, use_bias, kernel_initializer, recurrent_initializer,
             bias_initializer, dropout, recurrent_dropout, seed},
            nb::cast(units), others);
        construct(self.p, options, layer_options(self.h, name, dtype, trainable, others));
      },
      "units"_a, "activation"_a.none() = "tanh", "use_bias"_a = true,
      "kernel_initializer"_a = "glorot_uniform", "recurrent_initializer"_a = "orthogonal",
      "bias_initializer"_a = "zeros", nb::kw_only(), "dropout"_a = 0.0, "recurrent_dropout"_a = 0.0,
      "seed"_a = nb::none());
  bind_gated_cell<LSTMCell>(m, "LSTMCell", "One step of an LSTM. The state is [h, c].",
                            "unit_forget_bias", &CellOptions::unit_forget_bias);
  bind_gated_cell<GRUCell>(m, "GRUCell", "One step of a GRU. The state is [h].", "reset_after",
                           &CellOptions::reset_after);
}

nb::list stacked_cells(const StackedRNNCells& self) {
  nb::list cells;
  for (const Ref<Cell>& cell : self.cells()) cells.append(cell_to_python(*cell));
  return cells;
}

void bind_stacked_cells(nb::module_& m) {
  def_layer<StackedRNNCells, Cell, true>(
      m, "StackedRNNCells", "Feeds each cell's output to the next. Its state lists theirs.",
      [](Self<StackedRNNCells> self, const nb::iterable& cells, Name name, LayerDType dtype,
         bool trainable, const nb::kwargs& others) {
        std::vector<Ref<Cell>> stacked;
        for (const nb::handle cell : cells) stacked.push_back(cell_from_python(cell));
        LayerOptions options = layer_options(self.h, name, dtype, trainable, others);
        if (!*dtype && !stacked.empty()) options.dtype = stacked.front()->dtype();
        new (self.p) Overridable<StackedRNNCells>(stacked, options);
      },
      "cells"_a, nb::kw_only())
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
  def_layer<DropoutWrapper, Cell, true>(
      m, "DropoutWrapper",
      "In training, drops these shares of a cell's inputs, outputs and next state; an LSTM's "
      "memory is spared. Each step draws new masks, unless `per_sequence` is set.",
      [](Self<DropoutWrapper> self, nb::handle cell, double input_dropout, double output_dropout,
         double state_dropout, bool per_sequence, OptionalInt seed, Name name, LayerDType dtype,
         bool trainable, const nb::kwargs& others) {
        fix_keywords(self.h, "input_dropout"_a = input_dropout, "output_dropout"_a = output_dropout,
                     "state_dropout"_a = state_dropout, "per_sequence"_a = per_sequence,
                     "seed"_a = seed);
        const Ref<Cell> inner = cell_from_python(cell);
        const LayerOptions common = wrapper_options(self.h, *inner, name, dtype, trainable, others);
        new (self.p) Overridable<DropoutWrapper>(
            inner, DropoutWrapperOptions{input_dropout, output_dropout, state_dropout, per_sequence,
                                         seed, common.name, common.dtype});
        if (!trainable) self.p->set_trainable(false);
      },
      "cell"_a, "input_dropout"_a = 0.0, "output_dropout"_a = 0.0, "state_dropout"_a = 0.0,
      nb::kw_only(), "per_sequence"_a = false, "seed"_a = nb::none())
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

}  // namespace

Ref<Cell> cell_from_python(nb::handle object) {
  nb::object cell = nb::borrow(object);
  if (PyList_Check(object.ptr()) || PyTuple_Check(object.ptr())) {
    cell = nb::type<StackedRNNCells>()(object);
  } else if (from_python<bool>(cell_protocol("needs_adapter")(object))) {
    cell = nb::type<CellAdapter>()(object);
  }
  return nb::cast<Cell&>(cell);
}

nb::object cell_to_python(Cell& cell) {
  const auto* adapter = dynamic_cast<const CellAdapter*>(&cell);
  return module_to_python(adapter != nullptr ? adapter->layer() : cell);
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
