"""The attributes and the functions of a loaded module, as Python had them."""

from __future__ import annotations

import inspect
from typing import Any

from tideflow import _core
from tideflow._core.saved_model import LoadedModel, SavedFunction
from tideflow._signatures import flat_arguments


def _parameter(name: str, kind: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, kind, default=default)


class LoadedFunction:
    """Takes the arguments that the saved function took. One from C++ takes them by position."""

    def __init__(self, saved: SavedFunction) -> None:
        self._saved = saved
        parameters = [_parameter(*entry) for entry in saved.notes or ()]
        rest = inspect.Parameter("args", inspect.Parameter.VAR_POSITIONAL)
        self.__signature__ = inspect.Signature([rest] if saved.notes is None else parameters)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._saved(*flat_arguments(self.__signature__, args, kwargs))


def as_named_outputs(outputs: Any) -> dict[str, Any]:
    """What a signature returns."""
    if isinstance(outputs, dict):
        return outputs
    tensors = outputs if isinstance(outputs, (list, tuple)) else [outputs]
    return {f"output_{index}": tensor for index, tensor in enumerate(tensors)}


def _serving(model: LoadedModel) -> Any:
    def serve(*args: Any, **kwargs: Any) -> dict[str, Any]:
        inputs = [*args, *kwargs.values()]
        return as_named_outputs(model(inputs[0] if len(inputs) == 1 else kwargs or inputs))

    return serve


def _by_path(module: Any) -> dict[str, Any]:
    found: dict[str, Any] = module._members()
    if isinstance(module, LoadedModel):
        found["signatures/serving_default"] = _serving(module)
    found |= {name: LoadedFunction(saved) for name, saved in module._functions().items()}
    return ({"reset_states": found["reset_state"]} if "reset_state" in found else {}) | found


def _gathered(found: dict[str, Any], path: str) -> Any:
    """What lay in a list or a dict has slashes in its path. Items without state were not saved."""
    if path in found:
        return found[path]
    below = [name.removeprefix(f"{path}/") for name in found if name.startswith(f"{path}/")]
    keys = dict.fromkeys(name.split("/")[0] for name in below)
    items = {key: _gathered(found, f"{path}/{key}") for key in keys}
    is_list = items and list(items) == [str(index) for index in range(len(items))]
    return list(items.values()) if is_list else items


def attribute(module: _core.Module, name: str) -> Any:
    found = _by_path(module)
    if name == "signatures" or any(path.split("/")[0] == name for path in found):
        return _gathered(found, name)
    raise AttributeError(f"the loaded {module.name!r} has no attribute {name!r}.")


def names(module: _core.Module) -> list[str]:
    return sorted({*object.__dir__(module), *(path.split("/")[0] for path in _by_path(module))})
