"""The arguments of compiled functions, and the specs that describe them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from tideflow import _core, nest
from tideflow._core.distribute import PerReplica
from tideflow._core.saved_model import placeholder
from tideflow._shapes import TensorSpec
from tideflow.errors import DTypeError, InvalidArgumentError

_Kind = inspect.Parameter


def signature_of(python_function: Callable[..., Any]) -> inspect.Signature:
    try:
        # A decorator's wrapper may take other arguments than what it wraps.
        return inspect.signature(python_function, follow_wrapped=False)
    except ValueError:
        return inspect.signature(lambda *args, **kwargs: None)


def takes_keywords(signature: inspect.Signature) -> bool:
    kinds = (_Kind.KEYWORD_ONLY, _Kind.VAR_KEYWORD)
    return any(parameter.kind in kinds for parameter in signature.parameters.values())


def flat_arguments(
    signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[Any]:
    """One form for all the ways to write a call, so that they share a trace."""
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    keywords = [dict(sorted(bound.kwargs.items()))] if takes_keywords(signature) else []
    return [*bound.args, *keywords]


def split_arguments(
    signature: inspect.Signature, flat: list[Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The inverse of `flat_arguments`."""
    return (tuple(flat[:-1]), flat[-1]) if takes_keywords(signature) else (tuple(flat), {})


def specs_in(signature: Any) -> Iterator[TensorSpec]:
    """In the order of the library's nests, where a dict keeps its own order."""
    if isinstance(signature, TensorSpec):
        yield signature
    elif isinstance(signature, PerReplica):
        yield from specs_in(signature.values)
    elif nest.is_nested(signature):
        for part in signature.values() if isinstance(signature, dict) else signature:
            yield from specs_in(part)
    else:
        raise DTypeError(f"an input_signature holds TensorSpecs, not {signature!r}.")


def has_unknown_rank(specs: Any) -> bool:
    return any(isinstance(x, TensorSpec) and x.shape.rank is None for x in nest.flatten(specs))


def as_specs(values: Any) -> Any:
    """With a spec in place of each tensor and array."""

    def spec(leaf: Any) -> Any:
        is_tensor = hasattr(leaf, "__array__") and not isinstance(leaf, _core.Variable)
        return TensorSpec.from_tensor(leaf) if is_tensor else leaf

    return nest.map_structure(spec, values)


def as_blanks(specs: Any, ranks: Iterator[int]) -> Any:
    """With a tensor that has no data in place of each spec. `ranks` has those that are unknown."""

    def blank(leaf: Any) -> Any:
        if not isinstance(leaf, TensorSpec):
            return leaf
        is_known = leaf.shape.rank is not None
        return placeholder(leaf if is_known else TensorSpec([None] * next(ranks), leaf.dtype))

    return nest.map_structure(blank, specs)


def conform(name: str, spec: Any, value: Any) -> Any:
    """The argument `name` as tensors that fit `spec`, and in its containers."""
    if isinstance(spec, TensorSpec):
        is_final = _core.is_tensor(value)
        tensor = _core.convert_to_tensor(value, None if is_final else spec.dtype)
        if not spec.is_compatible_with(tensor):
            raise DTypeError(
                f"the argument `{name}` is {tensor.dtype.name}{tensor.shape.as_list()}, but the "
                f"function was made for {spec!r}."
            )
        return tensor
    if isinstance(spec, PerReplica) and isinstance(value, PerReplica):
        return PerReplica(conform(name, spec.values, value.values))
    if isinstance(spec, _core.Variable) and isinstance(value, _core.Variable):
        conform(name, TensorSpec.from_tensor(spec), value)
        return value
    if not nest.is_nested(spec):
        if value is spec or (not hasattr(value, "dtype") and value == spec):
            return spec
        raise DTypeError(
            f"the argument `{name}` is {value!r}, but the function was made for {spec!r}."
        )
    keys = list(spec) if isinstance(spec, dict) else range(len(spec))
    if not nest.is_nested(value) or set(keys) != set(
        value if isinstance(value, dict) else range(len(value))
    ):
        raise InvalidArgumentError(f"the argument `{name}` lacks the structure of {spec!r}.")
    items = [conform(name, spec[key], value[key]) for key in keys]
    if isinstance(spec, dict):
        return dict(zip(keys, items, strict=True))
    return getattr(spec, "_make", type(spec))(items)
