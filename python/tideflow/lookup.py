"""Fixed tables from strings or integers."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tideflow._core import Tensor, constant, convert_to_tensor
from tideflow._core import lookup as _native
from tideflow._core import name_scope as _name_scope
from tideflow._core.arrays import range as _range
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, TensorLike


class KeyValueTensorInitializer:
    """Two vectors of one length."""

    def __init__(
        self,
        keys: TensorLike,
        values: TensorLike,
        key_dtype: DTypeLike | None = None,
        value_dtype: DTypeLike | None = None,
        name: str | None = None,
    ) -> None:
        self.keys = convert_to_tensor(keys, key_dtype)
        self.values = convert_to_tensor(values, value_dtype)
        self.name = name


class TextFileIndex:
    """What a table takes from each line of a file, in place of a column."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


class TextFileInitializer(KeyValueTensorInitializer):
    """The lines of a file and their numbers, in either role."""

    def __init__(
        self,
        filename: str | os.PathLike[str],
        key_dtype: DTypeLike,
        key_index: int,
        value_dtype: DTypeLike,
        value_index: int,
        *,
        delimiter: str = "\t",
        name: str | None = None,
    ) -> None:
        if {key_index, value_index} != {TextFileIndex.WHOLE_LINE, TextFileIndex.LINE_NUMBER}:
            raise InvalidArgumentError(
                "`key_index` and `value_index` must be WHOLE_LINE and LINE_NUMBER. For columns "
                f"divided by {delimiter!r}, use `CsvDataset` and `KeyValueTensorInitializer`."
            )
        keys_are_lines = key_index == TextFileIndex.WHOLE_LINE
        lines = _native.read_tokens(filename, key_dtype if keys_are_lines else value_dtype)
        numbers = _range(len(lines), dtype=value_dtype if keys_are_lines else key_dtype)
        keys, values = (lines, numbers) if keys_are_lines else (numbers, lines)
        super().__init__(keys, values, name=name)


class _Table:
    def __init__(
        self, native: _native.Table, initializer: KeyValueTensorInitializer, name: str | None
    ) -> None:
        self._native = native
        self.key_dtype, self.value_dtype = initializer.keys.dtype, initializer.values.dtype
        self.name = name or "table"

    def lookup(self, keys: TensorLike, name: str | None = None) -> Tensor:
        """The value of each key, in the shape of `keys`."""
        with _name_scope(name or self.name):
            return self._native.lookup(convert_to_tensor(keys))

    def __getitem__(self, keys: TensorLike) -> Tensor:
        return self.lookup(keys)

    def size(self) -> Tensor:
        return constant(self._native.size(), "int64")


class StaticHashTable(_Table):
    """Gives `default_value` for an unknown key."""

    def __init__(
        self,
        initializer: KeyValueTensorInitializer,
        default_value: TensorLike,
        name: str | None = None,
    ) -> None:
        self.default_value = convert_to_tensor(default_value, initializer.values.dtype)
        native = _native.Table(initializer.keys, initializer.values, self.default_value)
        super().__init__(native, initializer, name)


class StaticVocabularyTable(_Table):
    """Hashes unknown keys to the ids that follow the vocabulary's."""

    def __init__(
        self,
        initializer: KeyValueTensorInitializer,
        num_oov_buckets: int,
        *,
        name: str | None = None,
    ) -> None:
        native = _native.Table.with_buckets(initializer.keys, initializer.values, num_oov_buckets)
        super().__init__(native, initializer, name)
