"""How `pickle` and `copy` take layers, models, optimizers, losses and metrics apart.

Variables are copied as objects of their own, so all who shared one still do. A module is then
constructed again by its class in the library, and built around them. No `__init__` or `build` of a
subclass runs: its attributes are copied, as those of any object are.
"""

from __future__ import annotations

import contextlib
import copy
import copyreg
import functools
from collections.abc import Callable, Iterator
from typing import Any

from tideflow import _core, nest
from tideflow._core import Layer, Module, Tensor, Variable, copies, saved_model
from tideflow._core.models import Model, Network, Sequential, describe_calls, read_calls
from tideflow._core.optimizers import Optimizer
from tideflow._pickling import blank, load_bytes, saved_bytes
from tideflow.errors import DTypeError
from tideflow.keras._model_config import stacked_layers

#: Attributes that the library's constructors and `compile` make again.
_REMADE = ("_fixed_options", "_kept_arguments", "_compiled_arguments")

# The extension's functions, such as activations, are pickled by name as Python's are.
copyreg.pickle(type(copies.native_config), lambda function: function.__qualname__)


def _native_class(module: Module) -> Any:
    return next(cls for cls in type(module).__mro__ if cls.__module__.startswith("tideflow._core"))


def _native_arguments(module: Module) -> dict[str, Any]:
    arguments: dict[str, Any] = copies.native_config(module)
    # Freezing comes last, since parts may have been thawed one by one.
    arguments.pop("trainable", None)
    if isinstance(module, Sequential):
        return arguments | {"layers": stacked_layers(module), "dtype": None}
    if isinstance(module, Network) and module._is_functional:
        return arguments | {"calls": describe_calls(module), "dtype": None}
    return arguments | ({"name": module.name} if isinstance(module, Optimizer) else {})


def _attributes(module: Module) -> Any:
    if type(module).__getstate__ is not object.__getstate__:
        return module.__getstate__()
    remade = {*_REMADE, *vars(module).get("_fixed_options", ())}
    # A tensor that is left over from a trace has no value.
    return {
        name: None if isinstance(value, Tensor) and _core.is_symbolic_tensor(value) else value
        for name, value in vars(module).items()
        if name not in remade
    }


@contextlib.contextmanager
def _stock_build(layer: Layer) -> Iterator[None]:
    """What a subclass's `build` made is among its attributes."""
    vars(layer)["build"] = functools.partial(Layer.build, layer)
    try:
        yield
    finally:
        del vars(layer)["build"]


def _freeze(layer: Layer) -> None:
    """Leaves as they are the parts that were thawed, and lets the others thaw with the layer."""
    parts: list[Any] = [part for part in layer.submodules if isinstance(part, Layer)]
    flags: list[tuple[Any, bool]] = [(part, part.trainable) for part in (*parts, *layer.weights)]
    for weight in layer.weights:
        weight.trainable = copies.was_made_trainable(weight)
    layer.trainable = False
    for part, trainable in flags:
        if part.trainable != trainable:
            part.trainable = trainable


class _BuiltLayer:
    """What building gave a layer, and the layers that it made for itself."""

    def __init__(self, layer: Layer, given: list[Any]) -> None:
        self.inputs = copies.built_inputs(layer)
        self.weights = copies.added_weights(layer)
        self.trainable = layer.trainable
        self.supports_masking = layer.supports_masking
        self.parts = {
            name: _BuiltLayer(part, given)
            for name, part in copies.added_layers(layer).items()
            if not isinstance(layer, Network) and not any(part is other for other in given)
        }

    def build(self, layer: Any) -> None:
        pairs = list(self._paired(layer))

        def build_all() -> None:
            for built, part in pairs:
                if built.inputs is not None:
                    with _stock_build(part):
                        copies.build_again(part, *built.inputs)

        weights = [(part, *weight) for built, part in pairs for weight in built.weights]
        copies.adopt_weights(weights, build_all)

    def finish(self, layer: Any) -> None:
        for built, part in reversed(list(self._paired(layer))):
            if part.supports_masking != built.supports_masking:
                part.supports_masking = built.supports_masking
            if not built.trainable:
                _freeze(part)
        if layer.input_spec is not None:
            layer.input_spec = layer.input_spec  # Tells the library.

    def _paired(self, layer: Layer) -> Iterator[tuple[_BuiltLayer, Layer]]:
        """Each layer before its parts, whose sizes it may decide as it builds."""
        yield self, layer
        for name, built in self.parts.items():
            yield from built._paired(copies.added_layers(layer)[name])


class _OptimizerState:
    """An optimizer's slots belong to variables outside it, so its keys do not reach them."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.trained = copies.trained_variables(optimizer)
        self.undecayed = copies.undecayed(optimizer)
        self.slots = copies.slots(optimizer)

    def finish(self, optimizer: Any) -> None:
        optimizer.exclude_from_weight_decay(*self.undecayed)
        owners = self.trained or list({id(owner): owner for owner, _, _ in self.slots}.values())
        if owners:
            Optimizer.build(optimizer, owners)
        made = {(id(owner), name): slot for owner, name, slot in copies.slots(optimizer)}
        for owner, name, slot in self.slots:
            if (id(owner), name) not in made:
                made[id(owner), name] = optimizer.get_slot(owner, name)
            made[id(owner), name].assign(slot)


class _Call:
    """Is copied as the result of a call with copies of the arguments, which are made in order."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._reduced = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduced


def _state(module: Module) -> _Call:
    """The attributes come after the construction, since they may lead to a model that holds it."""
    arguments = _native_arguments(module)
    built = _BuiltLayer(module, nest.flatten(arguments)) if isinstance(module, Layer) else None
    added = {} if built else copies.added_variables(module)
    return _Call(
        _finish,
        _Call(_construct, module, arguments, built, added),
        _attributes(module),
        built or (_OptimizerState(module) if isinstance(module, Optimizer) else None),
        saved_model.compile_arguments(module) if isinstance(module, Model) else None,
        module.named_variables(),
    )


def _construct(
    module: Module, arguments: dict[str, Any], built: _BuiltLayer | None, added: dict[str, Variable]
) -> Module:
    with _core.init_scope():
        if isinstance(module, Network) and "calls" in arguments:
            arguments["inputs"], arguments["outputs"] = read_calls(
                arguments.pop("calls"), lambda layer, args, named: layer(*args, **named)
            )
        _native_class(module).__init__(module, **arguments)
        copies.add_variables(module, added)
        if built is not None:
            built.build(module)
    return module


def _finish(
    module: Module,
    attributes: Any,
    state: _BuiltLayer | _OptimizerState | None,
    compiled: dict[str, Any] | None,
    variables: dict[str, Variable],
) -> Any:
    """Returns the attributes, for a class that has its own `__setstate__`."""
    with _core.init_scope():
        if not hasattr(type(module), "__setstate__"):
            vars(module).update(attributes)
        if state is not None:
            state.finish(module)
        if isinstance(module, Model):
            _compile(module, compiled)
        _assign_others(module, variables)
    return attributes


def _compile(model: Model, arguments: dict[str, Any] | None) -> None:
    attributes = dict(vars(model))
    if arguments is not None:
        Model.compile(model, **arguments)
    if "optimizer" in attributes:
        model.optimizer = attributes["optimizer"]


def _assign_others(module: Module, saved: dict[str, Variable]) -> None:
    """Counters, totals, random streams and the like were made anew."""
    own = module.named_variables()
    values = {key: old.value() for key, old in saved.items() if own.get(key) is not old}
    if values:
        module.load_state_dict(values, allow_missing=True, allow_unused=True)


def _load_graphs(contents: bytes) -> Any:
    return load_bytes(saved_model.load, contents)


def reduce(module: Module) -> tuple[Any, ...]:
    home = _native_class(module).__module__
    if home == saved_model.__name__:
        return _load_graphs, (saved_bytes(lambda path: saved_model.save(module, path, [])),)
    if home == _core.seq2seq.__name__:
        raise DTypeError(f"a {type(module).__name__} cannot be pickled or copied.")
    return blank, (type(module),), _state(module)


def shallow_copy(module: Module) -> Module:
    """As in Keras, even this has weights of its own."""
    return copy.deepcopy(module)
