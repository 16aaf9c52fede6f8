"""`tf.function`: Python's calling conventions around the library's compiled functions."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, overload

from tideflow import _core, nest
from tideflow._core.saved_model import placeholder
from tideflow._shapes import TensorSpec
from tideflow.errors import DTypeError, InvalidArgumentError

_Kind = inspect.Parameter


def _signature(python_function: Callable[..., Any]) -> inspect.Signature:
    try:
        # A decorator's wrapper may take other arguments than what it wraps.
        return inspect.signature(python_function, follow_wrapped=False)
    except ValueError:
        return inspect.signature(lambda *args, **kwargs: None)


def _specs(signature: Any) -> Iterator[TensorSpec]:
    """In the order of the library's nests, where a dict keeps its own order."""
    if isinstance(signature, TensorSpec):
        yield signature
    elif nest.is_nested(signature):
        for part in signature.values() if isinstance(signature, dict) else signature:
            yield from _specs(part)
    else:
        raise DTypeError(f"an input_signature holds TensorSpecs, not {signature!r}.")


def _takes_keywords(signature: inspect.Signature) -> bool:
    kinds = (_Kind.KEYWORD_ONLY, _Kind.VAR_KEYWORD)
    return any(parameter.kind in kinds for parameter in signature.parameters.values())


def flat_arguments(
    signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[Any]:
    """One form for all the ways to write a call, so that they share a trace."""
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    keywords = [dict(sorted(bound.kwargs.items()))] if _takes_keywords(signature) else []
    return [*bound.args, *keywords]


def _as_blank(value: Any) -> Any:
    return placeholder(value) if isinstance(value, TensorSpec) else value


class ConcreteFunction:
    """A function that has been traced for some arguments. It takes those that were tensors."""

    def __init__(self, function: Function, bound: inspect.BoundArguments) -> None:
        self._function = function
        self._bound = bound
        self.specs = {
            name: value
            for name, value in bound.arguments.items()
            if any(hasattr(leaf, "dtype") for leaf in nest.flatten(value))
        }
        parameters = [_Kind(name, _Kind.POSITIONAL_OR_KEYWORD) for name in self.specs]
        self.__signature__ = inspect.Signature(parameters)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        bound = inspect.BoundArguments(self._bound.signature, self._bound.arguments.copy())
        bound.arguments.update(self.__signature__.bind(*args, **kwargs).arguments)
        return self._function(*bound.args, **bound.kwargs)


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
    ) -> None:
        functools.update_wrapper(self, python_function, updated=())
        self.python_function = python_function
        self.input_signature = None if input_signature is None else tuple(input_signature)
        self._reduce_retracing = reduce_retracing
        self._signature = _signature(python_function)
        self._methods: dict[int, Function] = {}

        kinds = [parameter.kind for parameter in self._signature.parameters.values()]
        self._takes_keywords = _takes_keywords(self._signature)
        is_plain = not (self._takes_keywords or _Kind.VAR_POSITIONAL in kinds)
        super().__init__(
            name=getattr(python_function, "__name__", type(python_function).__name__),
            arity=len(kinds) if is_plain and input_signature is None else None,
            specs=None if input_signature is None else list(_specs(self.input_signature)),
            reduce_retracing=reduce_retracing,
        )

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        flat = flat_arguments(self._signature, args, kwargs)
        if self.input_signature is not None:
            if len(flat) - self._takes_keywords < (count := len(self.input_signature)):
                raise InvalidArgumentError(
                    f"the input_signature has {count} arguments, but the call has {len(flat)}."
                )
            flat[:count] = map(_conform, self.input_signature, flat)
        return flat

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """Traces it for these arguments, which may be `TensorSpec`s, or for its signature."""
        if not args and not kwargs:
            args = self.input_signature or ()
        blank_args, blank_kwargs = nest.map_structure(_as_blank, (args, kwargs))
        self.graph(*blank_args, **blank_kwargs)
        return ConcreteFunction(self, self._signature.bind(*args, **kwargs))

    def _trace(self, flat: list[Any]) -> Any:
        kwargs = flat.pop() if self._takes_keywords else {}
        return self.python_function(*flat, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        key = id(instance)
        if key not in self._methods:
            self._methods.setdefault(key, self._for_instance(instance))
        return _Method(self._methods[key], instance)

    def _for_instance(self, instance: object) -> Function:
        """A function with traces of its own, which is dropped when the instance is."""
        unbound, methods, key = self.python_function, self._methods, id(instance)
        alive = weakref.ref(instance, lambda _: methods.pop(key, None))

        @functools.wraps(unbound)
        def method(*args: Any, **kwargs: Any) -> Any:
            return unbound(alive(), *args, **kwargs)

        method.__signature__ = _signature(functools.partial(unbound, None))  # type: ignore[attr-defined]
        return Function(method, self.input_signature, self._reduce_retracing)


def _conform(spec: Any, value: Any) -> Any:
    """`value` as tensors of the dtypes in `spec`, and in its containers."""
    if isinstance(spec, TensorSpec):
        return _core.convert_to_tensor(value, spec.dtype)
    keys = list(spec) if isinstance(spec, dict) else range(len(spec))
    if not nest.is_nested(value) or set(keys) != set(
        value if isinstance(value, dict) else range(len(value))
    ):
        raise InvalidArgumentError(f"the argument {value!r} lacks the structure of {spec!r}.")
    items = [_conform(spec[key], value[key]) for key in keys]
    if isinstance(spec, dict):
        return dict(zip(keys, items, strict=True))
    return getattr(spec, "_make", type(spec))(items)


class _Method:
    """A compiled method, which like any bound method keeps its instance alive."""

    __slots__ = ("__self__", "_function")

    def __init__(self, function: Function, instance: object) -> None:
        self._function = function
        self.__self__ = instance

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._function, name)
        return _Method(value, self.__self__) if callable(value) else value


@overload
def function(
    func: Callable[..., Any],
    input_signature: Sequence[Any] | None = None,
    *,
    autograph: bool = ...,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
) -> Function: ...
@overload
def function(
    func: None = None,
    input_signature: Sequence[Any] | None = None,
    *,
    autograph: bool = ...,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    *,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
) -> Any:
    """Compiles a function or a method. It is a decorator, with or without arguments.

    The Python body runs again only for tensors of another shape or dtype, or for other Python
    values. Variable updates, random draws and summaries happen at every call.

    Args:
        func: The function.
        input_signature: A `TensorSpec`, or a nest of them, for each leading argument. The function
            is traced once for them; sizes may be None.
        autograph: Either way, Python's `if` and `while` on a traced tensor raise an error.
        jit_compile: A hint with no effect: every function is optimised.
        reduce_retracing: When a call differs only in sizes, trace once with those sizes unknown.
    """
    if func is None:
        return lambda func: Function(func, input_signature, reduce_retracing)
    return Function(func, input_signature, reduce_retracing)
