"""Python's side of datasets: calling conventions for the functions and generators that they run."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tideflow import _core, _host, nest
from tideflow._dataset_options import Options as Options
from tideflow._fallback import NeedsData, has_eager_fallback
from tideflow._shapes import TensorSpec as TensorSpec
from tideflow._signatures import has_unknown_rank
from tideflow.autograph._conversion import converted
from tideflow.errors import DTypeError, InvalidArgumentError


@dataclass(frozen=True)
class DatasetSpec:
    """Stands in an `element_spec` for a dataset, such as a window."""

    element_spec: Any


class ElementCallback:
    """A function that was given to `map` or its kin. It takes a tuple as several arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._ranks: _host.Ranks = {}
        self._needed_data = self._has_seen_data = False

    @property
    def has_learned_ranks(self) -> bool:
        """Whether a trace gave up for want of ranks, and an element has been seen since."""
        return self._needed_data and self._has_seen_data

    def __call__(self, element: Any) -> Any:
        function = converted(self._function)
        self._has_seen_data |= _core.executing_eagerly()
        token = has_eager_fallback.set(True)
        try:
            with _host.remembering_ranks(self._ranks):
                result = function(*element) if type(element) is tuple else function(element)
        except NeedsData:
            self._needed_data = True
            raise
        except StopIteration as error:
            # It would end the caller's loop as if the dataset had ended.
            raise RuntimeError("the function of a dataset raised StopIteration.") from error
        finally:
            has_eager_fallback.reset(token)
        return tuple(result) if isinstance(result, list) else result


def _map_like(model: Any, function: Callable[[Any, Any], Any], value: Any, what: str) -> Any:
    """`model`, with each leaf replaced by `function` of it and of that part of `value`."""
    if isinstance(model, dict):
        if isinstance(value, dict) and value.keys() == model.keys():
            return type(model)((k, _map_like(model[k], function, value[k], what)) for k in model)
    elif isinstance(model, (tuple, list)):
        if isinstance(value, (tuple, list)) and len(value) == len(model):
            items = [_map_like(m, function, v, what) for m, v in zip(model, value, strict=True)]
            return getattr(model, "_make", tuple)(items)
    else:
        return None if model is None else function(model, value)
    raise DTypeError(f"{what} must have the structure of {model!r}, but is {value!r}.")


def per_tensor(element_spec: Any, value: Any, what: str) -> list[Any]:
    """The parts of `value` that stand for the tensors of an element, in the library's order."""
    parts: list[Any] = []
    _map_like(element_spec, lambda _, part: parts.append(part), value, what)
    return parts


def padding_values(element_spec: Any, values: Any) -> list[Any]:
    return (
        per_tensor(element_spec, values, "padding_values") if nest.is_nested(values) else [values]
    )


def zip_argument(args: tuple[Any, ...], datasets: Any) -> Any:
    if datasets is not None and args:
        raise DTypeError("zip takes its datasets by position or as `datasets`, but not both.")
    if datasets is None:
        datasets = args[0] if len(args) == 1 else args
    return tuple(datasets) if isinstance(datasets, list) else datasets


def paths(value: Any) -> Any:
    return nest.map_structure(lambda p: os.fspath(p) if isinstance(p, os.PathLike) else p, value)


def _as_numpy(tensor: Any) -> Any:
    return None if tensor is None else tensor.numpy()


class GeneratorRuns:
    """A generator function, and the generators of the passes that are under way.

    They are kept here and not in the library, so that the collector sees what they refer to.
    """

    def __init__(
        self, generator: Any, types: Any, shapes: Any, args: Iterable[Any] | None, signature: Any
    ) -> None:
        if not callable(generator):
            raise DTypeError(f"`generator` must be a function that returns one, not {generator!r}.")
        if (signature is None) == (types is None) or (types is None and shapes is not None):
            raise DTypeError("give either `output_signature`, or `output_types` and its shapes.")
        self._generator = generator
        self._args = [] if args is None else [_core.convert_to_tensor(a).numpy() for a in args]
        self._running: dict[int, Iterator[Any]] = {}
        self._peeked: list[Iterator[Any]] = []
        if signature is None:
            signature = self._signature_from(types, shapes)
        specs = _map_like(signature, self._checked_spec, signature, "output_signature")
        self.signature = self._with_ranks(specs)

    @staticmethod
    def _checked_spec(spec: Any, _: Any) -> TensorSpec:
        if not isinstance(spec, TensorSpec):
            raise DTypeError(f"`output_signature` holds TensorSpecs, not {spec!r}.")
        return spec

    def _signature_from(self, types: Any, shapes: Any) -> Any:
        if shapes is None:
            shapes = nest.map_structure(lambda _: None, types)
        return _map_like(types, lambda t, shape: TensorSpec(shape, t), shapes, "output_shapes")

    def _with_ranks(self, specs: Any) -> Any:
        def with_rank(spec: TensorSpec, value: Any) -> TensorSpec:
            return spec if spec.shape else TensorSpec([None] * _rank(value), spec.dtype)

        if not has_unknown_rank(specs):
            return specs
        return _map_like(specs, with_rank, self._peek(), "what the generator yields")

    def _peek(self) -> Any:
        """The first element, for its ranks. The first pass goes on from it, so none is lost."""
        with _core.init_scope():
            run = iter(self._generator(*self._args))
            for first in run:
                self._peeked.append(itertools.chain([first], run))
                return first
        raise InvalidArgumentError(
            "the generator yields nothing, so it needs `output_shapes` of known ranks."
        )

    def advance(self, key: int) -> tuple[Any] | None:
        """The next element of a pass, or None at its end."""
        if key not in self._running:
            run = self._peeked.pop() if self._peeked else self._generator(*self._args)
            self._running[key] = iter(run)
        try:
            value = next(self._running[key])
        except StopIteration:
            return None
        return (_map_like(self.signature, _to_dtype, value, "what the generator yields"),)

    def finish(self, key: int) -> None:
        self._running.pop(key, None)


def _rank(value: Any) -> int:
    return len(value.shape if hasattr(value, "shape") else _core.convert_to_tensor(value).shape)


def _to_dtype(spec: TensorSpec, value: Any) -> Any:
    # As in TensorFlow, numbers are cast as arrays are, even from floats to integers.
    is_number = spec.dtype.name != "string"
    return _core.convert_to_tensor(np.asarray(value) if is_number else value, spec.dtype)


class NumpyIterator(_core.Module):
    """An iterator over a dataset whose elements hold NumPy arrays. A `Checkpoint` can save it."""

    def __init__(self, dataset: Any) -> None:
        if any(isinstance(spec, DatasetSpec) for spec in nest.flatten(dataset.element_spec)):
            raise DTypeError("windows cannot be NumPy arrays. Open them with flat_map.")
        super().__init__()
        self.iterator = iter(dataset)

    def __iter__(self) -> NumpyIterator:
        return self

    def __next__(self) -> Any:
        return nest.map_structure(_as_numpy, next(self.iterator))

    next = __next__
