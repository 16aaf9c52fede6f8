"""Exporting inference graphs to ONNX, loops and branches included. See docs/onnx.md."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any

from tideflow import _core, nest, saved_model
from tideflow._concrete import ConcreteFunction
from tideflow._core import onnx as _native
from tideflow._core.models import Model
from tideflow._core.saved_model import placeholder
from tideflow._function import function
from tideflow._loaded import LoadedFunction
from tideflow._shapes import TensorSpec
from tideflow._signatures import specs_in
from tideflow.errors import DTypeError, InvalidArgumentError

__all__ = ["export"]

_Path = str | os.PathLike[str]


def _as_spec(value: Any) -> TensorSpec:
    """An example or an `InputSpec` does too."""
    if isinstance(value, TensorSpec):
        if value.shape.rank is None:
            raise InvalidArgumentError(f"exporting needs each input's rank, which {value} lacks.")
        return value
    if getattr(value, "shape", None) is None or not hasattr(value, "dtype"):
        raise DTypeError(f"an input_signature holds TensorSpecs or tensors, not {value!r}.")
    return TensorSpec(value.shape, value.dtype or "float32")


def _layer_inputs(input_signature: Any) -> Any:
    """Keras lists the arguments of `call`, of which the inputs are the first and only one."""
    specs = nest.map_structure(_as_spec, input_signature)
    return specs[0] if isinstance(specs, (list, tuple)) and len(specs) == 1 else specs


def _arguments(source: Callable[..., Any], input_signature: Any) -> list[Any]:
    """With each lone tensor that has no name named after its parameter."""
    specs = nest.map_structure(_as_spec, input_signature)
    arguments = list(specs) if isinstance(specs, (list, tuple)) else [specs]
    parameters = inspect.signature(source).parameters.values()
    for index, (spec, parameter) in enumerate(zip(arguments, parameters, strict=False)):
        if parameter.kind == parameter.VAR_POSITIONAL:
            break
        if isinstance(spec, TensorSpec) and not spec.name:
            arguments[index] = TensorSpec.from_spec(spec, parameter.name)
    return arguments


def _positional(source: Callable[..., Any]) -> Any:
    """As a compiled function that takes nothing but a list of arguments."""
    compiled = function(source)

    def call(*arguments: Any) -> Any:
        return compiled(*arguments)

    call.__name__ = getattr(source, "__name__", "function")
    return function(call)


def export(
    function_or_model: Any,
    path: _Path,
    input_signature: Any = None,
    *,
    output_names: Sequence[str] = (),
    opset_version: int | None = None,
) -> None:
    """Writes an ONNX file that computes what a model, a layer or a function does in inference.

    Args:
        function_or_model: Also a loaded one, a concrete function or a plain Python function.
        path: It is replaced atomically, and not touched if an op cannot be exported.
        input_signature: A `TensorSpec`, or a nest of them, for each argument. Sizes may be None.
            By default it is the function's own or its only trace, or the model's inputs.
        output_names: By default they are the keys of a dict, a model's names, or "output_0", ...
        opset_version: From 18, which is the default, to 21.
    """
    source = function_or_model
    if not callable(source):
        raise DTypeError(f"onnx.export takes a model, a layer or a function, not {source!r}.")
    if input_signature is None and isinstance(source, ConcreteFunction):
        input_signature = list(source.specs.values())
    elif input_signature is None and not isinstance(source, _core.Layer):
        input_signature = getattr(source, "input_signature", None)

    if input_signature is None:
        if not isinstance(source, (_core.Layer, _core.Function, LoadedFunction)):
            raise InvalidArgumentError(f"exporting {source!r} needs an input_signature.")
        saved = source._saved if isinstance(source, LoadedFunction) else source
        return _native.export(saved, path, None, [], output_names, opset_version)
    if isinstance(source, _core.Layer):
        specs = _layer_inputs(input_signature)
    else:
        specs = _arguments(source, input_signature)
        source = _positional(source)
    blanks = nest.map_structure(placeholder, specs)
    names = [spec.name or "" for spec in specs_in(specs)]
    return _native.export(source, path, blanks, names, output_names, opset_version)


def _export_model(
    model: Model,
    filepath: str,
    format: str | None,
    verbose: bool | None,
    input_signature: Any,
    opset_version: int | None,
) -> None:
    """`Model.export`."""
    if format == "onnx" or (format is None and filepath.lower().endswith(".onnx")):
        export(model, filepath, input_signature, opset_version=opset_version)
    elif opset_version is not None:
        raise InvalidArgumentError('opset_version is only for the format "onnx".')
    elif format in (None, "tf_saved_model"):
        inputs = [_native.inference_inputs(model)] if input_signature is None else input_signature
        module: Any = _core.Module(model.name)
        module.weights = list(model.variables)
        module.serve = function(
            lambda inputs: model(inputs, training=False), [_layer_inputs(inputs)]
        )
        saved_model.save(module, filepath, signatures=module.serve)
    else:
        raise InvalidArgumentError(f'format must be "onnx" or "tf_saved_model", not {format!r}.')
    if verbose:
        print(f"Saved artifact at {filepath!r}.")
