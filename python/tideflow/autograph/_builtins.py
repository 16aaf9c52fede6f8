"""Python's builtins, for traced tensors and for datasets. Any other argument goes to Python's."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

from tideflow import _core, dtypes, nest
from tideflow._core import Tensor, Variable, arrays, math, reductions
from tideflow._core.data import Dataset, TracedPass
from tideflow._fallback import NeedsData, has_eager_fallback
from tideflow._printing import Assert


def is_traced(value: Any) -> bool:
    """Whether it is a tensor or a variable whose value is known only when the graph runs."""
    if isinstance(value, Variable):
        return not _core.executing_eagerly()
    return _core.is_symbolic_tensor(value)


def as_predicate(value: Any) -> Tensor:
    """As in Python, a number is true unless it is zero."""
    return arrays.cast(value, dtypes.bool)


def holds(test: Any, message: Callable[[], Any]) -> Any:
    """The test of an `assert`. On a traced tensor it is left to the graph."""
    if not is_traced(test):
        return test
    Assert(as_predicate(test), [message()])
    return True


class TracedIterator:
    """What `iter(dataset)` gives in a `tf.function`. Each call of the graph begins a new pass."""

    def __init__(self, source: Any) -> None:
        self.steps = TracedPass(source)

    def get_next(self) -> Any:
        self.steps.advance()
        return self.steps.element()

    __next__ = get_next


def _casting(builtin: Callable[..., Any], dtype: dtypes.DType) -> Callable[..., Any]:
    def convert(*args: Any, **kwargs: Any) -> Any:
        if len(args) != 1 or not is_traced(args[0]):
            return builtin(*args, **kwargs)
        is_text = args[0].dtype == dtypes.string
        return (_core.strings.to_number if is_text else arrays.cast)(args[0], dtype)

    return convert


def _extreme(builtin: Any, of_pair: Any, of_elements: Any) -> Callable[..., Any]:
    def find(*args: Any, **kwargs: Any) -> Any:
        is_listed = len(args) == 1 and isinstance(args[0], (list, tuple))
        values = args[0] if is_listed else args
        if kwargs or not any(map(is_traced, values)):
            return builtin(*args, **kwargs)
        if is_listed or len(args) > 1:
            return functools.reduce(of_pair, values)
        return of_elements(args[0], 0)

    return find


def _len(value: Any, /) -> Any:
    is_unknown = is_traced(value) and value.shape[:1] == [None]
    return arrays.shape(value)[0] if is_unknown else len(value)


def _range(*args: Any) -> Any:
    return arrays.range(*args) if any(map(is_traced, args)) else range(*args)


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    return (
        iterable.enumerate(start) if isinstance(iterable, Dataset) else enumerate(iterable, start)
    )


def _zip(*iterables: Any, strict: bool = False) -> Any:
    if iterables and not strict and all(isinstance(part, Dataset) for part in iterables):
        return Dataset.zip(iterables)
    return zip(*iterables, strict=strict)


def _iter(source: Any, /, *sentinel: Any) -> Any:
    if isinstance(source, (_core.data.Iterator, TracedIterator)):
        return source
    return TracedIterator(source) if isinstance(source, Dataset) else iter(source, *sentinel)


def _source(make: Callable[..., Dataset]) -> Callable[..., Dataset]:
    """A graph cannot read a dataset of its own tensors, but the function's body can."""

    def checked(*args: Any, **kwargs: Any) -> Dataset:
        is_unreadable = any(map(is_traced, nest.flatten((args, kwargs))))
        if is_unreadable and _core.call_has_data() and not has_eager_fallback.get():
            warnings.warn(
                "A tf.function that makes a dataset from its own tensors runs eagerly, which is "
                "slow. Make the dataset outside, and pass it in.",
                stacklevel=2,
            )
            raise NeedsData("a dataset needs the data of its tensors.")
        return make(*args, **kwargs)

    return checked


OVERLOADS: dict[Any, Callable[..., Any]] = {
    int: _casting(int, dtypes.int32),
    float: _casting(float, dtypes.float32),
    min: _extreme(min, math.minimum, reductions.reduce_min),
    max: _extreme(max, math.maximum, reductions.reduce_max),
    len: _len,
    range: _range,
    enumerate: _enumerate,
    zip: _zip,
    iter: _iter,
    Dataset.from_tensor_slices: _source(Dataset.from_tensor_slices),
    Dataset.from_tensors: _source(Dataset.from_tensors),
    Dataset.range: _source(Dataset.range),
}
