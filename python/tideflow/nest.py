"""Walks over nested lists, tuples and mappings. As in TensorFlow, a dict goes in order of its keys.

`expand_composites` changes nothing, because Tideflow has no composite tensors.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from typing import Any


@functools.lru_cache(maxsize=256)
def _is_container(kind: type) -> bool:
    return issubclass(kind, (list, tuple, Mapping, MappingView))


def is_nested(seq: object) -> bool:
    """Whether it is a container, as opposed to a leaf."""
    kind: type = type(seq)
    return _is_container(kind)


def _items(structure: Any) -> Iterable[Any]:
    if isinstance(structure, (list, tuple, MappingView)):
        return structure  # type: ignore[return-value]
    return [structure[key] for key in sorted(structure)]


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    """The leaves, depth first."""
    if not is_nested(structure):
        return [structure]
    return [leaf for item in _items(structure) for leaf in flatten(item)]


def _pack(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_nested(structure):
        return next(leaves)
    items = [_pack(item, leaves) for item in _items(structure)]
    make = getattr(structure, "_make", type(structure))
    if isinstance(structure, (list, tuple)):
        return make(items)
    if isinstance(structure, MappingView):
        return items
    by_key = dict(zip(sorted(structure), items, strict=True))
    entries = {key: by_key[key] for key in structure}
    if isinstance(structure, defaultdict):
        return make(structure.default_factory, entries)
    return make(entries.items() if hasattr(structure, "_make") else entries)


def pack_sequence_as(
    structure: Any, flat_sequence: Iterable[Any], expand_composites: bool = False
) -> Any:
    """The inverse of `flatten`."""
    leaves = list(flat_sequence)
    if len(leaves) != (count := len(flatten(structure))):
        raise ValueError(f"the structure has {count} leaves, but {len(leaves)} were given.")
    return _pack(structure, iter(leaves))


def _have_same_type(first: Any, second: Any) -> bool:
    """All mappings count as alike, and so do named tuples of one name with the same fields."""

    def kind(container: Any) -> object:
        if hasattr(container, "_fields"):
            return type(container).__name__, container._fields
        return Mapping if isinstance(container, Mapping) else isinstance(container, list)

    return kind(first) == kind(second)


def assert_same_structure(
    nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raises ValueError unless keys and lengths agree.

    With `check_types`, it raises TypeError where containers differ, as a list and a tuple do.
    """

    def keys(container: Any) -> object:
        return sorted(container) if isinstance(container, Mapping) else len(container)

    if not is_nested(nest1) and not is_nested(nest2):
        return
    are_containers = is_nested(nest1) and is_nested(nest2)
    if are_containers and check_types and not _have_same_type(nest1, nest2):
        raise TypeError(f"the structures differ in their types: {nest1!r} and {nest2!r}.")
    if not are_containers or keys(nest1) != keys(nest2):
        raise ValueError(f"the structures differ: {nest1!r} and {nest2!r}.")
    for first, second in zip(_items(nest1), _items(nest2), strict=True):
        assert_same_structure(first, second, check_types)


def map_structure(
    func: Callable[..., Any],
    *structure: Any,
    check_types: bool = True,
    expand_composites: bool = False,
) -> Any:
    """Applies `func` to the matching leaves of all the structures."""
    if not structure:
        raise ValueError("map_structure needs at least one structure.")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    return _pack(structure[0], iter(list(map(func, *map(flatten, structure)))))
