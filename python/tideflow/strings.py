"""Ops on tensors of strings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tideflow._core import Tensor, convert_to_tensor
from tideflow._core import strings as _native
from tideflow._core.arrays import sequence_mask as _sequence_mask
from tideflow._core.arrays import shape as _shape
from tideflow._core.indexing import where as _where
from tideflow._core.strings import *
from tideflow._printing import format as format
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import TensorLike


class Parts:
    """The parts of several strings. Tideflow has no ragged tensors, so ask for a padded one."""

    def __init__(self, padded: Tensor, counts: Tensor) -> None:
        self._padded, self._counts = padded, counts

    def to_tensor(self, default_value: TensorLike = "") -> Tensor:
        """With `default_value` after the last part of each string."""
        is_part = _sequence_mask(self._counts, _shape(self._padded)[-1])
        return _where(is_part, self._padded, convert_to_tensor(default_value))

    def row_lengths(self) -> Tensor:
        """How many parts each string has."""
        return self._counts

    def to_list(self) -> list[Any]:
        """As nested lists of bytes."""

        def cut(rows: list[Any], counts: Any) -> list[Any]:
            return rows[:counts] if isinstance(counts, int) else list(map(cut, rows, counts))

        return cut(self._padded.numpy().tolist(), self._counts.numpy().tolist())


def _parts(padded: Tensor, counts: Tensor) -> Any:
    return padded if counts.ndim == 0 else Parts(padded, counts)


def split(
    input: TensorLike, sep: str | None = None, maxsplit: int = -1, name: str | None = None
) -> Any:
    """At each `sep`, or at white space. One string gives a vector, and several give `Parts`."""
    return _parts(*_native._split(input, sep or "", maxsplit, name))


def unicode_split(input: TensorLike, input_encoding: str, *, name: str | None = None) -> Any:
    """Into characters, and otherwise like `split`."""
    if input_encoding.upper() != "UTF-8":
        raise InvalidArgumentError(f"`input_encoding` must be UTF-8, not {input_encoding!r}.")
    return _parts(*_native._characters(input, name))
