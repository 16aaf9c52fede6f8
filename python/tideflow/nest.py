"""Walks over nested lists, tuples and dicts. As in TensorFlow, a dict goes in order of its keys."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import Any


def is_nested(seq: object) -> bool:
    return isinstance(seq, (list, tuple, dict))


def _keys(structure: Any) -> Iterable[Any]:
    return sorted(structure) if isinstance(structure, dict) else range(len(structure))


def flatten(structure: Any) -> list[Any]:
    """The leaves, depth first."""
    if not is_nested(structure):
        return [structure]
    return [leaf for key in _keys(structure) for leaf in flatten(structure[key])]


def _pack(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_nested(structure):
        return next(leaves)
    items = {key: _pack(structure[key], leaves) for key in _keys(structure)}
    if isinstance(structure, dict):
        container = OrderedDict if isinstance(structure, OrderedDict) else dict
        container = getattr(type(structure), "_make", container)
        return container((key, items[key]) for key in structure)
    return getattr(structure, "_make", type(structure))(items.values())


def pack_sequence_as(structure: Any, flat_sequence: Iterable[Any]) -> Any:
    """The inverse of `flatten`."""
    leaves = list(flat_sequence)
    if len(leaves) != (count := len(flatten(structure))):
        raise ValueError(f"the structure has {count} leaves, but {len(leaves)} were given.")
    return _pack(structure, iter(leaves))


def assert_same_structure(nest1: Any, nest2: Any) -> None:
    """Raises ValueError unless keys and lengths agree. Lists and tuples count as alike."""
    if not is_nested(nest1) and not is_nested(nest2):
        return
    if not (is_nested(nest1) and is_nested(nest2)) or _keys(nest1) != _keys(nest2):
        raise ValueError(f"the structures differ: {nest1!r} and {nest2!r}.")
    for key in _keys(nest1):
        assert_same_structure(nest1[key], nest2[key])


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    """Applies `func` to the matching leaves of all the structures."""
    for other in structure[1:]:
        assert_same_structure(structure[0], other)
    return pack_sequence_as(structure[0], map(func, *map(flatten, structure)))
