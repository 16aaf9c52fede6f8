"""Python's builtins, for traced tensors and for datasets. Any other argument goes to Python's."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn

from tideflow import _core, dtypes, nest
from tideflow._core import Tensor, Variable, arrays, math, reductions
from tideflow._core.data import Dataset, TracedPass
from tideflow._fallback import NeedsData, has_eager_fallback
from tideflow._printing import Assert
from tideflow.errors import FailedPreconditionError, OperatorNotAllowedInGraphError, TracingError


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


def _can_run_eagerly() -> bool:
    return _core.call_has_data() and not has_eager_fallback.get()


def _give_up(made: str) -> NoReturn:
    warnings.warn(
        f"A tf.function that makes a {made} from its own tensors runs eagerly, which is slow. Make "
        f"the {made} outside, and pass it in.",
        stacklevel=3,
    )
    raise NeedsData(f"a {made} needs the data of its tensors.")


def _source(make: Callable[..., Dataset]) -> Callable[..., Dataset]:
    """A graph cannot read a dataset of its own tensors, but the function's body can."""

    def checked(*args: Any, **kwargs: Any) -> Dataset:
        if any(map(is_traced, nest.flatten((args, kwargs)))) and _can_run_eagerly():
            _give_up("dataset")
        return make(*args, **kwargs)

    return checked


def _captures_traced_tensor(function: Any) -> bool:
    if not isinstance(function, FunctionType):
        return False
    values = list(function.__defaults__ or ())
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It has no value yet.
            values.append(cell.cell_contents)
    return any(map(_core.is_symbolic_tensor, values))


def dataset_method(method: Callable[..., Any]) -> Callable[..., Any]:
    """As `_source`, for a traced count in `take`, or a traced tensor that `map`'s function uses."""

    def checked(*args: Any, **kwargs: Any) -> Any:
        if any(map(_captures_traced_tensor, (*args, *kwargs.values()))) and _can_run_eagerly():
            _give_up("dataset")
        try:
            return method(*args, **kwargs)
        except (TracingError, OperatorNotAllowedInGraphError):
            if not _can_run_eagerly():
                raise
        _give_up("dataset")

    return checked


def _variable(*args: Any, **kwargs: Any) -> Variable:
    """One whose value comes from the arguments is made by an eager first call."""
    try:
        return Variable(*args, **kwargs)
    except FailedPreconditionError as error:
        if isinstance(error, TracingError) or not _can_run_eagerly():
            raise
    _give_up("variable")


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
    Variable: _variable,
    Dataset.from_tensor_slices: _source(Dataset.from_tensor_slices),
    Dataset.from_tensors: _source(Dataset.from_tensors),
    Dataset.range: _source(Dataset.range),
}
