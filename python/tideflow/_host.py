"""`tf.py_function` and `tf.numpy_function`: Python code that a compiled function calls."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tideflow import _core
from tideflow._core.data import host_function
from tideflow._pipelines import has_eager_fallback
from tideflow._shapes import TensorSpec
from tideflow.errors import InvalidArgumentError, OperatorNotAllowedInGraphError


def _call(op: str, func: Callable[..., Any], inp: Sequence[Any], types: Any) -> Any:
    is_list = isinstance(types, (list, tuple))
    declared = list(types) if is_list else [] if types is None else [types]
    specs = [t if isinstance(t, TensorSpec) else TensorSpec((), t) for t in declared]
    is_traced = not _core.executing_eagerly()
    if is_traced and has_eager_fallback.get() and specs != declared:
        raise OperatorNotAllowedInGraphError(f"{op} needs data to find the ranks of its results.")

    def run(tensors: list[Any]) -> list[Any]:
        returned = func(*tensors)
        if not specs:
            return []
        is_several = isinstance(returned, (list, tuple)) and (is_list or len(returned) == 1)
        values = returned if is_several else [returned]
        if len(values) != len(specs):
            raise InvalidArgumentError(
                f"{op}: the function returns {len(values)} values, but Tout has {len(specs)}."
            )
        results = [_core.convert_to_tensor(v, s.dtype) for v, s in zip(values, specs, strict=True)]
        for result, spec, given in zip(results, specs, declared, strict=True):
            if (is_traced or given is spec) and not spec.is_compatible_with(result):
                raise InvalidArgumentError(
                    f"{op}: a result has the shape {result.shape}, not {spec.shape}. Declare its "
                    "shape with a tf.TensorSpec in Tout; a compiled function takes a dtype alone "
                    "for a scalar."
                )
        return results

    tensors = [_core.convert_to_tensor(value) for value in inp]
    results = host_function(op, run, tensors, specs) if is_traced else run(tensors)
    return results if is_list else results[0] if results else None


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

    No gradient flows through it there. Without `inp` it is a decorator.

    Args:
        func: Takes one tensor for each of `inp`.
        inp: The arguments.
        Tout: A `TensorSpec` or a dtype for the result, or a list of them for several. A compiled
            function must know ranks, and takes a dtype alone for a scalar. `Dataset.map` instead
            calls its whole function for each element, so any rank will do.
        name: Leads error messages.
    """
    return _call_or_decorate(lambda f, args: _call(name or "py_function", f, args, Tout), func, inp)


def numpy_function(
    func: Callable[..., Any] | None = None,
    inp: Sequence[Any] | None = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Like `py_function`, but `func` takes NumPy arrays. `stateful` is a hint with no effect."""

    def call(f: Callable[..., Any], args: Sequence[Any]) -> Any:
        def on_tensors(*tensors: Any) -> Any:
            return f(*(tensor.numpy() for tensor in tensors))

        return _call(name or "numpy_function", on_tensors, args, Tout)

    return _call_or_decorate(call, func, inp)
