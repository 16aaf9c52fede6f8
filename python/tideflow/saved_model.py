"""One file with a module's state and its graphs, which loads without the code that defined them."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterator, Mapping
from typing import Any

from tideflow import _core
from tideflow._concrete import ConcreteFunction
from tideflow._core import saved_model as _native
from tideflow._function import Function, unbound
from tideflow._loaded import as_named_outputs
from tideflow.errors import DTypeError, InvalidArgumentError

DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"

_Entry = tuple[str, Function, _core.Module, list[list[Any]]]


def _entry(name: str, function: Function, owner: _core.Module) -> _Entry:
    parameters = [
        [p.name, int(p.kind), *([] if p.default is p.empty else [p.default])]
        for p in function._signature.parameters.values()
    ]
    return name, function, owner, parameters


def _functions_of(module: _core.Module) -> Iterator[_Entry]:
    """Those that have been called or have an `input_signature`."""
    for name in object.__dir__(module):
        if not isinstance(inspect.getattr_static(module, name, None), (Function, ConcreteFunction)):
            continue
        function = unbound(getattr(module, name))
        if function.input_signature is not None:
            function.get_concrete_function()._trace_every_rank()
        if function.experimental_get_tracing_count() > 0:
            yield _entry(name, function, module)


def _serving_parameters(function: ConcreteFunction) -> inspect.Signature:
    """A spec's name replaces its parameter's, if Python can pass it."""
    names = [getattr(spec, "name", None) or name for name, spec in function.specs.items()]
    try:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(name, kind) for name in names])
    except ValueError:
        return function.__signature__


def _default_signature(root: _core.Module) -> Any:
    """As in TensorFlow, a plain module's only function, if it has an `input_signature`."""
    functions = [function for _, function, _, _ in _functions_of(root)]
    if len(functions) != 1 or isinstance(root, _core.Layer):
        return None
    return functions[0] if functions[0].input_signature is not None else None


def _signature(name: str, given: Any, root: _core.Module) -> _Entry:
    if not isinstance(given, ConcreteFunction):
        if getattr(given, "input_signature", None) is None:
            raise InvalidArgumentError(
                f"The signature {name!r} must be a `tf.function` with an `input_signature`, or "
                "come from `get_concrete_function`."
            )
        given = given.get_concrete_function()

    def serve(*args: Any) -> dict[str, Any]:
        return as_named_outputs(given(**dict(zip(given.specs, args, strict=True))))

    serve.__signature__ = _serving_parameters(given)  # type: ignore[attr-defined]
    function = Function(serve, None, reduce_retracing=False)
    function.get_concrete_function(*given.specs.values())._trace_every_rank()
    return _entry(f"signatures/{name}", function, root)


def save(obj: _core.Module, export_dir: str | os.PathLike[str], signatures: Any = None) -> None:
    """Writes one file, with the state and the `tf.function`s of the tree.

    It has exactly this path, or is `saved_model.safetensors` in it if the path is a folder's.

    Each layer that has been called keeps its call, and each compiled model its steps. `signatures`
    is a function, or a dict of them, to be loaded under `signatures`. It defaults to a plain
    module's only function, if that has an `input_signature`.
    """
    if not isinstance(obj, _core.Module):
        raise DTypeError(f"saved_model.save takes a tf.Module, a layer or a model, not {obj!r}.")
    if signatures is None:
        signatures = _default_signature(obj)
    if not isinstance(signatures, Mapping):
        signatures = {} if signatures is None else {DEFAULT_SERVING_SIGNATURE_DEF_KEY: signatures}
    entries = [_signature(name, function, obj) for name, function in signatures.items()]
    entries += [entry for module in (obj, *obj.submodules) for entry in _functions_of(module)]
    _native.save(obj, export_dir, entries)


def load(export_dir: str | os.PathLike[str]) -> Any:
    """The module, with its variables, children and functions as attributes."""
    return _native.load(export_dir)
