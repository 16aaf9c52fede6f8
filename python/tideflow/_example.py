"""`tf.train.Example` and its parts, which are used as protocol buffers are."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self, SupportsIndex

import numpy as np

from tideflow._core.io import _decode_example, _encode_example

_KINDS = (None, "bytes_list", "float_list", "int64_list")


def _as_bytes(value: Any) -> bytes:
    if not isinstance(value, bytes):
        raise TypeError(f"a BytesList holds bytes, not {type(value).__name__}. Encode text first.")
    return bytes(value)


def _as_float(value: Any) -> float:
    if isinstance(value, (str, bytes)):
        raise TypeError(f"a FloatList holds numbers, not {type(value).__name__}.")
    return float(np.float32(float(value)))


def _as_int64(value: Any) -> int:
    number = int(value) if isinstance(value, np.bool_) else operator.index(value)
    if not -(2**63) <= number < 2**63:
        raise ValueError(f"{number} does not fit in an Int64List.")
    return int(number)


class _Values(list[Any]):
    """A list that checks what is added to it, and reports that it was."""

    def __init__(self, convert: Callable[[Any], Any], values: Iterable[Any]) -> None:
        super().__init__(map(convert, values))
        self.convert = convert
        self.is_set = False

    def append(self, value: Any) -> None:
        self.extend([value])

    def extend(self, values: Iterable[Any]) -> None:
        super().extend([self.convert(value) for value in values])
        self.is_set = True

    def insert(self, index: SupportsIndex, value: Any) -> None:
        super().insert(index, self.convert(value))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.convert, list(self)), {"is_set": self.is_set}


class _Message:
    """Subclasses give their fields in `_contents`."""

    def _contents(self) -> dict[str, Any]:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._contents() == other._contents()

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._contents().items())
        return f"{type(self).__name__}({fields})"


class _List(_Message):
    _convert: ClassVar[staticmethod[[Any], Any]]

    def __init__(self, *, value: Iterable[Any] | None = None) -> None:
        self._value = _Values(self._convert, () if value is None else value)

    @property
    def value(self) -> _Values:
        return self._value

    def _contents(self) -> dict[str, Any]:
        return {"value": self._value}


class BytesList(_List):
    """The strings of a `Feature`."""

    _convert = staticmethod(_as_bytes)


class FloatList(_List):
    """The float32 values of a `Feature`."""

    _convert = staticmethod(_as_float)


class Int64List(_List):
    """The integers of a `Feature`."""

    _convert = staticmethod(_as_int64)


class Feature(_Message):
    """One of the three lists, or none."""

    def __init__(
        self,
        *,
        bytes_list: BytesList | None = None,
        float_list: FloatList | None = None,
        int64_list: Int64List | None = None,
    ) -> None:
        self._lists = (BytesList(), FloatList(), Int64List())
        for own, given in zip(self._lists, (bytes_list, float_list, int64_list), strict=True):
            if given is None:
                continue
            if type(given) is not type(own):
                raise TypeError(f"expected a {type(own).__name__}, but got {given!r}.")
            own.value.extend(given.value)

    @property
    def bytes_list(self) -> BytesList:
        return self._lists[0]

    @property
    def float_list(self) -> FloatList:
        return self._lists[1]

    @property
    def int64_list(self) -> Int64List:
        return self._lists[2]

    def WhichOneof(self, oneof_name: str) -> str | None:
        if oneof_name != "kind":
            raise ValueError(f'a Feature has no oneof "{oneof_name}", only "kind".')
        return _KINDS[self._pair()[0]]

    def HasField(self, field_name: str) -> bool:
        if field_name not in _KINDS:
            raise ValueError(f'a Feature has no field "{field_name}".')
        return self.WhichOneof("kind") == field_name

    def CopyFrom(self, other: Feature) -> None:
        self._lists = Feature(**other._contents())._lists

    def _pair(self) -> tuple[int, list[Any]]:
        """The kind and the values, as the library takes them."""
        used = [
            (i, own.value) for i, own in enumerate(self._lists, 1) if own.value or own.value.is_set
        ]
        if len(used) > 1:
            raise ValueError("a Feature holds one kind of list, but this one was given several.")
        return used[0] if used else (0, [])

    def _contents(self) -> dict[str, Any]:
        kind = self.WhichOneof("kind")
        return {kind: getattr(self, kind)} if kind else {}


class _FeatureMap(dict[str, Feature]):
    def __missing__(self, name: str) -> Feature:
        return self.setdefault(name, Feature())


class Features(_Message):
    """Features by name. Looking up a new name in `feature` adds it."""

    def __init__(self, *, feature: Mapping[str, Feature] | None = None) -> None:
        self.feature = _FeatureMap()
        for name, value in (feature or {}).items():
            if not isinstance(value, Feature):
                raise TypeError(f'"{name}" must be a Feature, but is {value!r}.')
            self.feature[name].CopyFrom(value)

    def _contents(self) -> dict[str, Any]:
        return {"feature": self.feature}


class Example(_Message):
    """The usual record of a TFRecord file."""

    def __init__(self, *, features: Features | None = None) -> None:
        self.features = Features(feature=None if features is None else features.feature)

    def SerializeToString(self, deterministic: bool = True) -> bytes:
        """The features are always written in the order of their names."""
        return _encode_example({name: f._pair() for name, f in self.features.feature.items()})

    def ParseFromString(self, serialized: bytes) -> int:
        features = Features()
        for name, (kind, values) in _decode_example(bytes(serialized)).items():
            feature = features.feature[name]
            if kind:
                feature._lists[kind - 1].value.extend(values)
        self.features = features
        return len(serialized)

    @classmethod
    def FromString(cls, serialized: bytes) -> Self:
        example = cls()
        example.ParseFromString(serialized)
        return example

    def _contents(self) -> dict[str, Any]:
        return {"features": self.features}
