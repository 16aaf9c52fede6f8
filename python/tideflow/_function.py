"""`tf.function`: Python's calling conventions around the library's compiled functions."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, overload

from tideflow import _core, _host, nest
from tideflow._concrete import ConcreteFunction, Trace
from tideflow._fallback import NeedsData, has_eager_fallback
from tideflow._signatures import (
    as_blanks,
    conform,
    flat_arguments,
    has_unknown_rank,
    signature_of,
    specs_in,
    split_arguments,
    takes_keywords,
)
from tideflow.autograph._conversion import call_converted, converted
from tideflow.errors import DTypeError, InvalidArgumentError

_Kind = inspect.Parameter

#: Those that are tried for a spec of unknown rank, when there is no call to tell.
_COMMON_RANKS = range(6)


def unbound(function: Any) -> Function:
    """The `Function` that has the traces of a compiled function or method."""
    while isinstance(function, (_Method, ConcreteFunction)):
        function = function._function
    if not isinstance(function, Function):
        raise DTypeError(f"expected a `tf.function`, but got {function!r}.")
    return function


class Function(_core.Function):
    """A Python function that is traced on its first call, and from then on runs optimised."""

    def __init__(
        self,
        python_function: Callable[..., Any],
        input_signature: Sequence[Any] | None,
        reduce_retracing: bool,
        autograph: bool = True,
    ) -> None:
        if not callable(python_function):
            raise DTypeError(f"tf.function takes a function, not {python_function!r}.")
        functools.update_wrapper(self, python_function, updated=())
        self.name: str = getattr(python_function, "__name__", type(python_function).__name__)
        self.python_function = python_function
        self.input_signature = None if input_signature is None else tuple(input_signature)
        self._reduce_retracing = reduce_retracing
        self._autograph = autograph
        self._signature = signature_of(python_function)
        self._methods: dict[int, Function] = {}
        self._host_ranks: _host.Ranks = {}

        parameters = self._signature.parameters.values()
        self._positional = [p.name for p in parameters if p.kind < _Kind.VAR_POSITIONAL]
        is_plain = len(self._positional) == len(parameters)
        specs = None if input_signature is None else list(specs_in(self.input_signature))
        self._has_unknown_rank = has_unknown_rank(specs)
        is_variadic = any(p.kind is _Kind.VAR_POSITIONAL for p in parameters)
        super().__init__(
            name=self.name,
            arity=len(parameters) if is_plain and input_signature is None else None,
            specs=None if self._has_unknown_rank else specs,
            reduce_retracing=reduce_retracing,
            parameters=self._positional + ([] if is_variadic else ["**kwargs"]),
        )

    def _flat(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        return flat_arguments(self._signature, args, kwargs)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        flat = self._flat(args, kwargs)
        if self.input_signature is None:
            return flat
        given, count = len(flat) - takes_keywords(self._signature), len(self.input_signature)
        if given < count:
            raise InvalidArgumentError(
                f"the input_signature has {count} arguments, but the call has {given}."
            )
        names = itertools.chain(self._positional, itertools.repeat("*args"))
        flat[:count] = map(conform, names, self.input_signature, flat)
        if self._has_unknown_rank:
            self._trace_for_ranks([*self.input_signature, *flat[count:]], flat)
        return flat

    def _trace_for_ranks(self, specs: list[Any], flat: list[Any]) -> None:
        """A graph's ranks are known, so a spec without one has a trace for each that it meets."""
        if _core.executing_eagerly() and not _core.functions_run_eagerly():
            pairs = zip(nest.flatten(specs), nest.flatten(flat), strict=True)
            ranks = (value.ndim for spec, value in pairs if has_unknown_rank(spec))
            self._trace_ahead(as_blanks(specs, ranks))

    def _trace_ahead(self, blanks: list[Any]) -> None:
        """Leaves it to a call if the body needs data to be traced."""
        token = has_eager_fallback.set(True)
        try:
            with contextlib.suppress(NeedsData):
                self._prepare(blanks)
        finally:
            has_eager_fallback.reset(token)

    def _traces_for(self, specs: list[Any]) -> Iterator[Trace]:
        """The one trace or, if a rank is unknown, one for each common rank that the body takes."""
        errors = []
        ranks = _COMMON_RANKS if has_unknown_rank(specs) else [0]
        for rank in ranks:
            try:
                yield Trace(*self._describe(as_blanks(specs, itertools.repeat(rank))))
            except (ValueError, IndexError) as error:
                errors.append(error)
        if len(errors) == len(ranks):
            raise errors[-1]

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """Traces it for these arguments, which may be `TensorSpec`s, or for its signature.

        If a spec leaves the rank unknown, the trace waits for a call.
        """
        if self.input_signature is not None:
            if args or kwargs:
                blanks = as_blanks((args, kwargs), itertools.repeat(0))
                self._bind(*blanks)
            args, kwargs = self.input_signature, {}
        concrete = ConcreteFunction(self, self._signature.bind(*args, **kwargs))
        if not concrete._has_unknown_rank:
            self._trace_ahead(as_blanks(concrete._flat_specs, iter(())))
        return concrete

    def pretty_printed_concrete_signatures(self, verbose: bool = True) -> str:
        """The parameters and the result of each trace."""
        calls = [split_arguments(self._signature, trace[0]) for trace in self._describe_all()]
        return "\n\n".join(
            ConcreteFunction(self, self._signature.bind(*args, **kwargs)).pretty_printed_signature(
                verbose
            )
            for args, kwargs in calls
        )

    def _trace(self, flat: list[Any]) -> Any:
        args, kwargs = split_arguments(self._signature, flat)
        with _host.remembering_ranks(self._host_ranks):
            return call_converted(self.python_function, args, kwargs, enabled=self._autograph)

    def __reduce__(self) -> Any:
        """As a plain function, one that a module defines goes by its name. Traces are not kept."""
        name = getattr(self, "__qualname__", "")
        home: Any = sys.modules.get(self.__module__)
        if (
            functools.reduce(lambda at, part: getattr(at, part, None), name.split("."), home)
            is self
        ):
            return name
        options = self.input_signature, self._reduce_retracing, self._autograph
        return Function, (self.python_function, *options)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        key = id(instance)
        if key not in self._methods:
            self._methods.setdefault(key, self._for_instance(instance))
        return _Method(self._methods[key], instance)

    def _for_instance(self, instance: object) -> Function:
        """A function with traces of its own, which is dropped when the instance is."""
        plain, methods, key = self.python_function, self._methods, id(instance)
        alive = weakref.ref(instance, lambda _: methods.pop(key, None))

        @functools.wraps(plain)
        def method(*args: Any, **kwargs: Any) -> Any:
            return converted(plain)(alive(), *args, **kwargs)

        method.__signature__ = signature_of(functools.partial(plain, None))  # type: ignore[attr-defined]
        return Function(method, self.input_signature, self._reduce_retracing, self._autograph)


class _Method:
    """A compiled method, which like any bound method keeps its instance alive."""

    __slots__ = ("__self__", "_function")

    def __init__(self, function: Function, instance: object) -> None:
        self._function = function
        self.__self__ = instance

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Method) and self._function == other._function

    def __hash__(self) -> int:
        return hash(self._function)

    def __reduce__(self) -> Any:
        return getattr, (self.__self__, self._function.name)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._function, name)
        return _Method(value, self.__self__) if callable(value) else value

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> ConcreteFunction:
        concrete = self._function.get_concrete_function(*args, **kwargs)
        concrete.__self__ = self.__self__
        return concrete


@overload
def function(
    func: Callable[..., Any],
    input_signature: Sequence[Any] | None = None,
    *,
    autograph: bool = ...,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_compile: bool | None = None,
    experimental_relax_shapes: bool = False,
) -> Function: ...
@overload
def function(
    func: None = None,
    input_signature: Sequence[Any] | None = None,
    *,
    autograph: bool = ...,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_compile: bool | None = None,
    experimental_relax_shapes: bool = False,
) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    *,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_compile: bool | None = None,
    experimental_relax_shapes: bool = False,
) -> Any:
    """Compiles a function or a method. It is a decorator, with or without arguments.

    The Python body runs again only for tensors of another shape or dtype, or for other Python
    values. Variable updates, random draws and summaries happen at every call.

    Args:
        func: The function.
        input_signature: A `TensorSpec`, or a nest of them, for each leading argument. The function
            is traced once for them; sizes may be None.
        autograph: Whether Python's `if`, `for` and `while` on tensors become branches and loops, in
            the function and in all that it calls.
        jit_compile: A hint with no effect: every function is optimised.
        reduce_retracing: When a call differs only in sizes, trace once with those sizes unknown.
        experimental_compile: The older name of `jit_compile`.
        experimental_relax_shapes: The older name of `reduce_retracing`.
    """
    reduce_retracing = reduce_retracing or experimental_relax_shapes
    if func is None:
        return lambda func: Function(func, input_signature, reduce_retracing, autograph)
    return Function(func, input_signature, reduce_retracing, autograph)
