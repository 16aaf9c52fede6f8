// What the bindings of the stock layers share.
#pragma once

#include <nanobind/nanobind.h>

#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>

#include "configs.h"
#include "modules.h"
#include "options.h"

namespace tideflow::python {

using Name = Like<OptionalName>;
using LayerDType = Like<OptionalDType>;

/// The positional parameters of a stock layer's call, unless they are (inputs, training).
void name_call_parameters(nb::handle type, std::initializer_list<const char*> names);

/// Binds a layer's class, whose constructor ends in the keywords that all layers take.
/// `kHasChildren` is for one that adds modules in C++: see `module_slots`.
template <class T, class Base = Layer, bool kHasChildren = false, class Construct, class... Names>
auto def_layer(nb::module_& m, const char* name, const char* doc, Construct construct,
               const Names&... parameters) {
  return nb::class_<T, Base, Overridable<T>>(m, name, module_slots(kHasChildren), doc)
      .def("__init__", construct, parameters..., "name"_a = nb::none(), "dtype"_a = nb::none(),
           "trainable"_a = true, "kwargs"_a);
}

/// For a layer whose own options carry only the name and the dtype of `common`.
void apply_common_options(Layer& layer, const LayerOptions& common);

template <class T, class Options>
void construct(T* self, Options options, const LayerOptions& common) {
  options.name = common.name;
  options.dtype = common.dtype;
  new (self) Overridable<T>(std::move(options));
  apply_common_options(*self, common);
}

template <class T>
void init_stock_layer(Self<T> self, const nb::args& positional, const nb::kwargs& keywords) {
  typename T::Options options;
  read_arguments(self.h, options.fields(), positional, keywords);
  construct(self.p, std::move(options), layer_options(self.h, keywords));
  show_options(self.h, self.p->config());
}

/// Binds a `StockLayer`, with one parameter per field and then the keywords that all layers take.
/// `kHasChildren` is for one that adds modules in C++: see `module_slots`.
template <class T, class Base = Layer, bool kHasChildren = false>
auto def_stock_layer(nb::module_& m, const char* name, const char* doc,
                     void (*init)(Self<T>, const nb::args&,
                                  const nb::kwargs&) = init_stock_layer<T>) {
  typename T::Options defaults;
  const std::string signature = constructor_signature(
      defaults.fields(),
      ", *, name: str | None = None, dtype: typing.Any = None, trainable: bool = True, "
      "**kwargs: typing.Any");
  return nb::class_<T, Base, Overridable<T>>(m, name, module_slots(kHasChildren), doc)
      .def("__init__", init, nb::sig(signature.c_str()));
}

/// Adds the layers for sequences that are not recurrent.
void bind_sequence_layers(nb::module_& m);

}  // namespace tideflow::python
