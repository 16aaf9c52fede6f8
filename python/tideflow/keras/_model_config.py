"""Models as plain data, and copies of them. The library orders and repeats their calls."""

from __future__ import annotations

import inspect
import json
from typing import TYPE_CHECKING, Any, TypeVar

from tideflow import _config
from tideflow._core import Layer
from tideflow._core.models import (
    Model,
    Network,
    Sequential,
    describe_calls,
    read_calls,
    repeat_calls,
)
from tideflow.errors import DTypeError, InvalidArgumentError
from tideflow.keras._serialization import (
    custom_object_scope,
    deserialize_keras_object,
    plain,
    revived,
    serialize_keras_object,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

_N = TypeVar("_N", bound=Network)

_CALLS = ("layers", "input_layers", "output_layers")
_RARE_OPTIONS = ("activity_regularizer", "drops_mask")
#: Where Keras looks for a model that was made from inputs and outputs.
_FUNCTIONAL = {
    "module": "keras.src.models.functional",
    "class_name": "Functional",
    "registered_name": "Functional",
}


def _is_made_from_calls(model: Layer) -> bool:
    """False for a subclass that makes its own inputs and outputs from other arguments."""
    if not isinstance(model, Network) or not model._is_functional:
        return False
    init = inspect.unwrap(type(model).__init__)
    if not inspect.isfunction(init):
        return True
    signature = inspect.getfullargspec(init)
    return signature.args[1:3] == ["inputs", "outputs"] or bool(
        signature.varargs and signature.varkw
    )


def _serialized(layer: Layer) -> dict[str, Any]:
    entry: dict[str, Any] = serialize_keras_object(layer)
    if type(layer) is Model:
        entry.update(_FUNCTIONAL)
    if isinstance(layer, Sequential) and (first := layer._input_layer) is not None:
        entry["build_config"] = {"input_shape": first.batch_shape}  # Keras builds from this.
    return entry


def stacked_layers(model: Sequential) -> list[Layer]:
    """With the input layer first, if there is one."""
    first = model._input_layer
    return model.layers if first is None else [first, *model.layers]


def _copied_options(model: Network) -> dict[str, Any]:
    """As in Keras, a model's dtype is left to its layers."""
    given = {key: value for key in _RARE_OPTIONS if (value := vars(model).get(key))}
    return {"name": model.name} | given


def model_config(model: Network) -> dict[str, Any]:
    common: dict[str, Any] = plain(_copied_options(model)) | {"trainable": model.trainable}
    if isinstance(model, Sequential):
        return common | {"layers": [_serialized(layer) for layer in stacked_layers(model)]}
    if not _is_made_from_calls(model):
        return _config.config_of(model, common | {"dtype": model.dtype})
    calls: dict[str, Any] = describe_calls(model)
    for position, entry in enumerate(calls["layers"]):
        if "layer" in entry:
            described = _serialized(entry.pop("layer"))
            described.update(plain(entry))
            calls["layers"][position] = described
    return common | calls


def _call_revived(layer: Layer, args: list[Any], kwargs: dict[str, Any]) -> Any:
    return layer(*revived(args), **revived(kwargs))


def from_config(
    cls: type[_N], config: dict[str, Any], custom_objects: Mapping[str, Any] | None
) -> _N:
    others = {key: value for key, value in config.items() if key not in _CALLS}
    with custom_object_scope(custom_objects):
        if issubclass(cls, Sequential):
            if not isinstance(config.get("layers"), (list, tuple)):
                raise InvalidArgumentError("The config of a Sequential needs a list of `layers`.")
            # As in Keras, its dtype is left to its layers.
            others.pop("dtype", None)
            model = _config.from_config(cls, others)
            for entry in config["layers"]:
                model.add(deserialize_keras_object(entry))
            return model
        if not all(key in config for key in _CALLS):
            return _config.from_config(cls, config)
        entries = [
            entry
            if entry.get("class_name") == "Operation"
            else {key: entry[key] for key in ("name", "inbound_nodes") if key in entry}
            | {"layer": deserialize_keras_object(entry)}
            for entry in config["layers"]
        ]
        calls = {key: config[key] for key in _CALLS} | {"layers": entries}
        inputs, outputs = read_calls(calls, _call_revived)
        return _config.from_config(cls, others | {"inputs": inputs, "outputs": outputs})


def to_json(model: Network, **options: Any) -> str:
    return json.dumps(_serialized(model), **options)


def model_from_json(json_string: str, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """The inverse of `model.to_json()`. The model has new weights, and is not compiled."""
    try:
        model = deserialize_keras_object(json.loads(json_string), custom_objects)
    except json.JSONDecodeError as error:
        raise InvalidArgumentError(f"model_from_json: the text is no JSON. {error}") from None
    except RecursionError:
        raise InvalidArgumentError("model_from_json: the JSON is nested too deeply.") from None
    if not isinstance(model, Network):
        raise InvalidArgumentError(f"The JSON describes no model, but a {type(model).__name__}.")
    return model


class _Cloner:
    """Copies each layer once, in whichever models it is."""

    def __init__(
        self,
        clone_function: Callable[[Layer], Layer] | None,
        call_function: Callable[..., Any] | None,
        recursive: bool,
    ) -> None:
        self._clone_function = clone_function
        self._call_function = call_function
        self._recursive = recursive
        self._copies: dict[int, Layer] = {}

    def layer(self, layer: Layer) -> Layer:
        if id(layer) not in self._copies:
            if self._enters(layer):
                copy = self.model(layer, None)
            elif self._clone_function is not None:
                copy = self._clone_function(layer)
            else:
                copy = type(layer).from_config(layer.get_config())
            self._copies[id(layer)] = copy
        return self._copies[id(layer)]

    def _enters(self, layer: Layer) -> bool:
        """A subclass may have a `call` of its own, which a copy of its layers would lose."""
        is_plain = self._clone_function is None and self._call_function is None
        is_stack = isinstance(layer, Sequential) and type(layer).call is Sequential.call
        if not self._recursive and not (is_plain and (is_stack or type(layer) is Model)):
            return False
        return isinstance(layer, Sequential) or _is_made_from_calls(layer)

    def _call(self, layer: Layer, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if self._call_function is None:
            return layer(*args, **kwargs)
        return self._call_function(layer, *args, **kwargs)

    def model(self, model: Any, inputs: Any) -> Any:
        options = _copied_options(model)
        if not isinstance(model, Sequential):
            first, last = repeat_calls(model, inputs, self.layer, self._call)
            cls = type(model) if _is_made_from_calls(model) else Model
            return _like(model, cls(first, last, **options))
        if self._call_function is not None:
            raise InvalidArgumentError("`call_function` is not supported for a Sequential.")
        if inputs is None:
            start = model._input_layer
            inputs = [] if start is None else [type(start).from_config(start.get_config())]
        stack = list(inputs) if isinstance(inputs, (list, tuple)) else [inputs]
        return _like(model, Sequential([*stack, *map(self.layer, model.layers)], **options))


def _like(model: Network, copy: _N) -> _N:
    """Freezing the copy would also freeze the layers that were thawed one by one, or are shared."""
    if not model.trainable and not copy.trainable_weights:
        copy.trainable = False
    return copy


def clone_model(
    model: Network,
    input_tensors: Any = None,
    clone_function: Callable[[Layer], Layer] | None = None,
    call_function: Callable[..., Any] | None = None,
    recursive: bool = False,
) -> Any:
    """A model of the same structure with new layers, and so new weights. It is not compiled.

    `clone_function(layer)` gives the layer to use in place of each, and with `recursive` also of
    those in inner models. `call_function(layer, *args, **kwargs)` makes each call.
    """
    if not isinstance(model, Network):
        raise DTypeError(f"clone_model takes a model, but got {model!r}.")
    given = {
        "input_tensors": input_tensors,
        "clone_function": clone_function,
        "call_function": call_function,
    }
    names = [name for name, value in given.items() if value is not None]
    has_calls = isinstance(model, Sequential) or _is_made_from_calls(model)
    if has_calls or (names and model._is_functional):
        return _Cloner(clone_function, call_function, recursive).model(model, input_tensors)
    if names:
        raise InvalidArgumentError(f"`{names[0]}` needs a functional or a sequential model.")
    return type(model).from_config(model.get_config())
