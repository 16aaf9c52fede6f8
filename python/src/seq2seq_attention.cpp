// `tf.seq2seq`'s attention mechanisms and their wrapper.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <new>

#include "cells.h"
#include "nests.h"
#include "seq2seq.h"
#include "stock_layers.h"
#include "tideflow/seq2seq/attention_wrapper.h"

namespace tideflow::python {
namespace {

using seq2seq::AttentionMechanism;
using seq2seq::AttentionWrapper;

/// Asks the Python object for its scores, which a subclass may define.
template <class Base>
class ScoredInPython : public Base {
 public:
  using Base::Base;

  Tensor score(const Tensor& queries, const Tensor& keys) override {
    const HeldGil gil;
    return from_python<Tensor>(module_to_python(*this).attr("score")(queries, keys));
  }
};

template <class T>
using PythonMechanism = Overridable<ScoredInPython<T>>;

template <class T>
Tensor stock_score(T& self, Like<Tensor> queries, Like<Tensor> keys) {
  if constexpr (std::is_abstract_v<T>) {
    throw StateError("the attention mechanism \"" + self.name() + "\" must define `score`.");
  } else {
    const Tensors given = {*queries, *keys};
    return without_gil([&] {
      self.build_own_weights(InputSpecs::of(given));
      return self.T::score(given[0], given[1]);
    });
  }
}

template <class T, class Base>
auto def_mechanism(nb::module_& m, const char* name, const char* doc) {
  return nb::class_<T, Base, PythonMechanism<T>>(m, name, module_slots(true), doc)
      .def("score", stock_score<T>, "queries"_a, "keys"_a,
           "Maps [batch, queries, features] and [batch, time, units] to [batch, queries, time].");
}

[[noreturn]] void refuse_memory() {
  throw DTypeError(
      "an attention mechanism keeps no memory. Pass that to its AttentionWrapper, and decode from "
      "the result: `state = wrapper.initial_state_for(memory, memory_sequence_length)`.");
}

/// `tf.contrib` calls them `num_units`.
std::int64_t take_units(OptionalInt units, const nb::kwargs& others) {
  const auto alias = from_python<OptionalInt>(others.attr("pop")("num_units", nb::none()));
  if (units && !alias) return *units;
  if (alias && !units) return *alias;
  throw DTypeError("an attention mechanism takes either `units` or `num_units`.");
}

/// Each stock mechanism has its units and one flag.
template <class T, class Options>
auto def_stock_mechanism(nb::module_& m, const char* name, const char* flag, const char* doc) {
  return def_mechanism<T, AttentionMechanism>(m, name, doc)
      .def(
          "__init__",
          [flag](Self<T> self, Like<OptionalInt> given_units, nb::handle memory,
                 nb::handle memory_sequence_length, bool is_set, Name scope, LayerDType dtype,
                 bool trainable, const nb::kwargs& others) {
            if (!memory.is_none() || !memory_sequence_length.is_none()) refuse_memory();
            const std::int64_t units = take_units(*given_units, others);
            fix_keywords(self.h, nb::arg(flag) = is_set);
            const LayerOptions common = layer_options(self.h, scope, dtype, trainable, others);
            new (self.p) PythonMechanism<T>(Options{units, is_set, common.name, common.dtype});
            apply_common_options(*self.p, common);
          },
          "units"_a = nb::none(), "memory"_a = nb::none(), "memory_sequence_length"_a = nb::none(),
          nb::kw_only(), nb::arg(flag) = false, "name"_a = nb::none(), "dtype"_a = nb::none(),
          "trainable"_a = true, "kwargs"_a,
          "A memory is refused: it goes to `AttentionWrapper.initial_state_for`.");
}

nb::typed<nb::object, Layer> layer_object(Layer& layer) { return module_to_python(layer); }

void bind_mechanisms(nb::module_& m) {
  def_mechanism<AttentionMechanism, Layer>(
      m, "AttentionMechanism",
      "Scores a memory's positions against a query; a subclass defines `score`. A call maps "
      "`[query, prepare(memory)]` to `[context, alignments]`.")
      .def(
          "__init__",
          [](Self<AttentionMechanism> self, std::int64_t units, Name name, LayerDType dtype,
             bool trainable, const nb::kwargs& others) {
            new (self.p) PythonMechanism<AttentionMechanism>(
                units, layer_options(self.h, name, dtype, true, others));
            if (!trainable) self.p->set_trainable(false);
          },
          "units"_a, nb::kw_only(), "name"_a = nb::none(), "dtype"_a = nb::none(),
          "trainable"_a = true, "kwargs"_a)
      .def(
          "prepare",
          [](AttentionMechanism& self, Like<Tensor> memory, Like<OptionalTensor> lengths,
             Like<OptionalTensor> mask) -> Any {
            const Tensor values = *memory;
            const seq2seq::MemoryPadding padding = {(*lengths).value_or(Tensor()),
                                                    (*mask).value_or(Tensor())};
            return nest_to_python(
                without_gil([&] { return self.prepare(values, padding).to_nest(); }));
          },
          "memory"_a, "memory_sequence_length"_a = nb::none(), "memory_mask"_a = nb::none(),
          "The keys, values and mask of a memory [batch, time, depth], as a dict.")
      .def(
          "setup_memory",
          [](AttentionMechanism&, const nb::args&, const nb::kwargs&) { refuse_memory(); },
          "Refused: the memory goes to `AttentionWrapper.initial_state_for`.")
      .def_prop_ro("units", &AttentionMechanism::units)
      .def_prop_ro("memory_layer",
                   [](AttentionMechanism& self) { return layer_object(self.memory_layer()); });
  def_stock_mechanism<seq2seq::LuongAttention, seq2seq::LuongAttentionOptions>(
      m, "LuongAttention", "scale", "Scores by `query · key`, times a learnt factor if `scale`.");
  def_stock_mechanism<seq2seq::BahdanauAttention, seq2seq::BahdanauAttentionOptions>(
      m, "BahdanauAttention", "normalize", "Scores by `v · tanh(key + query_layer(query))`.")
      .def_prop_ro("query_layer", [](seq2seq::BahdanauAttention& self) {
        return layer_object(self.query_layer());
      });
}

void construct_wrapper(Self<AttentionWrapper> self, nb::handle cell, nb::handle mechanism,
                       Like<OptionalInt> attention_layer_size, nb::handle attention_layer,
                       bool input_feeding, bool output_attention, bool return_alignments, Name name,
                       LayerDType dtype, bool trainable, const nb::kwargs& others) {
  AttentionMechanism* attention = nullptr;
  if (!nb::try_cast(mechanism, attention) || attention == nullptr) {
    throw_expected("an attention mechanism", mechanism);
  }
  if (from_python<bool>(others.attr("pop")("alignment_history", false))) {
    throw DTypeError(
        "AttentionWrapper needs no `alignment_history`: `dynamic_decode` always gives "
        "`outputs.alignments`. In an RNN, set `return_alignments=True`.");
  }
  fix_keywords(self.h, "attention_layer_size"_a = attention_layer_size.object,
               "input_feeding"_a = input_feeding, "output_attention"_a = output_attention,
               "return_alignments"_a = return_alignments);
  const Ref<Cell> inner = cell_from_python(cell);
  const LayerOptions common = wrapper_options(self.h, *inner, name, dtype, trainable, others);
  new (self.p) Overridable<AttentionWrapper>(
      inner, Ref(*attention),
      seq2seq::AttentionWrapperOptions{*attention_layer_size, optional_layer(attention_layer),
                                       input_feeding, output_attention, return_alignments,
                                       common.name, common.dtype});
  apply_common_options(*self.p, common);
}

}  // namespace

Ref<Layer> optional_layer(nb::handle object) {
  Layer* layer = nullptr;
  if (!nb::try_cast(object, layer)) throw_expected("a layer or None", object);
  return layer != nullptr ? Ref(*layer) : Ref<Layer>();
}

void bind_attention(nb::module_& m) {
  bind_mechanisms(m);
  def_layer<AttentionWrapper, Cell, true>(
      m, "AttentionWrapper",
      "A cell that steps another, and attends with that cell's output to the memory in its state.",
      construct_wrapper, "cell"_a, "attention_mechanism"_a, "attention_layer_size"_a = nb::none(),
      nb::kw_only(), "attention_layer"_a = nb::none(), "input_feeding"_a = true,
      "output_attention"_a = true, "return_alignments"_a = false)
      .def(
          "initial_state_for",
          [](AttentionWrapper& self, Like<Tensor> memory, Like<OptionalTensor> lengths,
             Like<OptionalTensor> mask, nb::handle cell_state) -> Any {
            const Tensor values = *memory;
            const seq2seq::MemoryOptions options = {(*lengths).value_or(Tensor()),
                                                    (*mask).value_or(Tensor()),
                                                    nest_from_python(cell_state, Leaves::values)};
            return nest_to_python(
                without_gil([&] { return self.initial_state_for(values, options); }));
          },
          "memory"_a, "memory_sequence_length"_a = nb::none(), "memory_mask"_a = nb::none(),
          "cell_state"_a = nb::none(),
          "The state before the first step over `memory`, [batch, time, depth]: a dict of "
          "`cell_state`, `attention`, `alignments` and `attention_memory`.")
      .def_prop_ro("cell",
                   [](AttentionWrapper& self) -> Any { return cell_to_python(self.cell()); })
      .def_prop_ro("attention_mechanism",
                   [](AttentionWrapper& self) { return layer_object(self.attention_mechanism()); })
      .def_prop_ro("attention_layer", [](AttentionWrapper& self) -> Any {
        Layer* layer = self.attention_layer();
        return layer != nullptr ? module_to_python(*layer) : nb::none();
      });
}

}  // namespace tideflow::python
