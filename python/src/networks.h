// How the `__init__` of a model's class hands over to `Network`.
#pragma once

#include <nanobind/nanobind.h>

#include <new>

#include "configs.h"
#include "modules.h"
#include "tideflow/nn/network.h"

namespace tideflow::python {

struct NetworkArguments {
  /// Both are None for a subclass that defines `call`.
  Nest inputs;
  Nest outputs;
  LayerOptions options;
};

inline constexpr const char* kNetworkSignature =
    "def __init__(self, inputs: typing.Any = None, outputs: typing.Any = None, "
    "name: str | None = None, *, trainable: bool = True, dtype: typing.Any = None, "
    "**kwargs: typing.Any) -> None";

NetworkArguments network_arguments(nb::handle self, const nb::args& positional,
                                   const nb::kwargs& keywords);
/// For a network that was just constructed in `self` from `given.options`.
void finish_network(nb::handle self, const NetworkArguments& given);

/// Binds `T(inputs, outputs, name)` and `T(name=...)`. `Made` is the trampoline.
template <class T, class Made, class Class>
void def_network_constructors(Class& type) {
  type.def(
      "__init__",
      [](Self<T> self, const nb::args& positional, const nb::kwargs& keywords) {
        const NetworkArguments given = network_arguments(self.h, positional, keywords);
        new (self.p) Made(given.options);
        finish_network(self.h, given);
      },
      nb::sig(kNetworkSignature));
}

}  // namespace tideflow::python
