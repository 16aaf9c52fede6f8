"""`tf.py_function` and `tf.numpy_function`: Python code that a compiled function calls."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from tideflow import _core
from tideflow._autodiff import GradientTape, custom_gradient
from tideflow._core import Tensor
from tideflow._core.data import host_function
from tideflow._fallback import NeedsData, has_eager_fallback
from tideflow._shapes import TensorSpec
from tideflow.errors import InvalidArgumentError

#: Those of the results of the host functions that one `tf.function` calls, where `Tout` has none.
#: One function may give other ranks at each of its calls in a body, so they are listed by call.
Ranks = dict[Hashable, list[list[int]]]


class _Learning(NamedTuple):
    """What is known, and how often this run of the body has called each function."""

    ranks: Ranks
    calls: Counter[Hashable]

    def note(self, key: Hashable, ranks: list[int]) -> None:
        call = self.calls[key]
        self.calls[key] += 1
        self.ranks.setdefault(key, [])[call : call + 1] = [ranks]

    def recall(self, key: Hashable) -> list[int] | None:
        """A call that the eager run did not reach is taken to be like the last that it did."""
        call = self.calls[key]
        self.calls[key] += 1
        known = self.ranks.get(key)
        return known[min(call, len(known) - 1)] if known else None


_learning: contextvars.ContextVar[_Learning | None] = contextvars.ContextVar("ranks", default=None)
#: Whether a layer's `call` is running.
is_in_layer = contextvars.ContextVar("is_in_layer", default=False)


@contextlib.contextmanager
def remembering_ranks(ranks: Ranks) -> Iterator[None]:
    token = _learning.set(_Learning(ranks, Counter()))
    try:
        yield
    finally:
        _learning.reset(token)


class _HostCall:
    """`func` takes tensors. `code` tells it from other functions."""

    def __init__(self, op: str, func: Callable[..., Any], code: object, types: Any) -> None:
        self._op, self._func, self._code = op, func, code
        self._is_list = isinstance(types, (list, tuple))
        declared = list(types) if self._is_list else [] if types is None else [types]
        self._specs = [t if isinstance(t, TensorSpec) else TensorSpec(None, t) for t in declared]

    def __call__(self, inp: Sequence[Any], has_gradient: bool) -> Any:
        tensors = [_core.convert_to_tensor(value) for value in inp]
        if _core.executing_eagerly():
            results = self._run(self._specs, tensors)
            if (learning := _learning.get()) is not None:
                learning.note(self._key(tensors), [result.ndim for result in results])
        else:
            results = self._trace(tensors, has_gradient)
        return results if self._is_list else results[0] if results else None

    def _key(self, tensors: list[Tensor]) -> Hashable:
        return self._code, *(x.ndim for x in tensors), *(spec.dtype for spec in self._specs)

    def _run(self, specs: list[TensorSpec], tensors: list[Tensor]) -> list[Tensor]:
        returned = self._func(*tensors)
        if not specs:
            return []
        is_several = isinstance(returned, (list, tuple)) and (self._is_list or len(returned) == 1)
        values = returned if is_several else [returned]
        if len(values) != len(specs):
            raise InvalidArgumentError(
                f"{self._op}: the function returns {len(values)} values, but Tout has {len(specs)}."
            )
        results = [_core.convert_to_tensor(v, s.dtype) for v, s in zip(values, specs, strict=True)]
        for result, spec in zip(results, specs, strict=True):
            if not spec.is_compatible_with(result):
                raise InvalidArgumentError(
                    f"{self._op}: a result has the shape {result.shape}, not {spec.shape}. Declare "
                    "its shape with a tf.TensorSpec in Tout."
                )
        return results

    def _specs_with_ranks(self, tensors: list[Tensor]) -> list[TensorSpec]:
        """A graph must know every rank."""
        if all(spec.shape.rank is not None for spec in self._specs):
            return self._specs
        learning = _learning.get()
        ranks = None if learning is None else learning.recall(self._key(tensors))
        if ranks is None and (has_eager_fallback.get() or _core.call_has_data()):
            raise NeedsData(f"{self._op} needs data to find the ranks of its results.")
        # A layer mostly transforms its input, and a loss or a metric mostly sums it up.
        guess = [tensors[0].ndim if tensors and is_in_layer.get() else 0] * len(self._specs)
        return [
            TensorSpec([None] * rank, spec.dtype) if spec.shape.rank is None else spec
            for spec, rank in zip(self._specs, ranks or guess, strict=True)
        ]

    def _trace(self, tensors: list[Tensor], has_gradient: bool) -> list[Tensor]:
        specs = self._specs_with_ranks(tensors)

        def forward(*inputs: Tensor) -> list[Tensor]:
            return host_function(self._op, functools.partial(self._run, specs), inputs, specs)

        if not (has_gradient and _floats(tensors) and _floats(specs)):
            return forward(*tensors)

        @custom_gradient
        def differentiable(*inputs: Tensor) -> Any:
            return forward(*inputs), functools.partial(self._trace_gradients, list(inputs))

        results: list[Tensor] = differentiable(*tensors)
        return results

    def _trace_gradients(self, inputs: list[Tensor], *upstream: Tensor) -> list[Tensor | None]:
        """The function runs again, under a tape."""

        def backward(tensors: list[Tensor]) -> Any:
            given, weights = tensors[: len(inputs)], tensors[len(inputs) :]
            with GradientTape() as tape:
                tape.watch(_floats(given))
                results = self._run(self._specs, given)
            return tape.gradient(_floats(results), _floats(given), weights, "zero")

        weights = [x for x, spec in zip(upstream, self._specs, strict=True) if _floats([spec])]
        specs = [TensorSpec.from_tensor(x) for x in _floats(inputs)]
        gradients = iter(host_function(self._op, backward, [*inputs, *weights], specs))
        return [next(gradients) if x.dtype.is_floating else None for x in inputs]


def _floats(values: Sequence[Any]) -> list[Any]:
    return [value for value in values if value.dtype.is_floating]


def _code_of(func: Any) -> object:
    """What stays the same when a body defines the function anew, or is converted."""
    while isinstance(func, functools.partial):
        func = func.func
    if code := getattr(func, "__code__", None):
        return code.co_filename, code.co_firstlineno, code.co_name
    return getattr(func, "__name__", type(func))


def _call_or_decorate(
    call: Callable[[Callable[..., Any], Sequence[Any]], Any],
    func: Callable[..., Any] | None,
    inp: Sequence[Any] | None,
) -> Any:
    if func is None:
        return lambda func: _call_or_decorate(call, func, None)
    if inp is None:
        return functools.wraps(func)(lambda *args: call(func, args))
    return call(func, inp)


def py_function(
    func: Callable[..., Any] | None = None,
    inp: Sequence[Any] | None = None,
    Tout: Any = None,
    name: str | None = None,
) -> Any:
    """Calls `func` on tensors that have data, even from a compiled function.

    Gradients flow to `inp`; there, by running `func` again. Without `inp` it is a decorator.

    Args:
        func: Takes one tensor for each of `inp`.
        inp: The arguments.
        Tout: A `TensorSpec` or a dtype for the result, or a list of them for several. A graph must
            know ranks. To learn those of dtypes, a `tf.function` runs its first call eagerly, and
            `Dataset.map` its first element. `fit` and saving assume a scalar, or in a layer the
            rank of the first of `inp`.
        name: Leads error messages.
    """

    def call(f: Callable[..., Any], args: Sequence[Any]) -> Any:
        return _HostCall(name or "py_function", f, _code_of(f), Tout)(args, has_gradient=True)

    return _call_or_decorate(call, func, inp)


def numpy_function(
    func: Callable[..., Any] | None = None,
    inp: Sequence[Any] | None = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Like `py_function`, on NumPy arrays and with no gradient. `stateful` is only a hint."""

    def call(f: Callable[..., Any], args: Sequence[Any]) -> Any:
        def on_tensors(*tensors: Any) -> Any:
            return f(*(tensor.numpy() for tensor in tensors))

        return _HostCall(name or "numpy_function", on_tensors, _code_of(f), Tout)(
            args, has_gradient=False
        )

    return _call_or_decorate(call, func, inp)
