"""TensorBoard's `Summary` message, for code that builds or reads one by hand."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from tideflow._core import v1


@dataclass
class HistogramProto:
    """`bucket_limit` has the right edge of each bucket, and `bucket` its count."""

    min: float = 0.0
    max: float = 0.0
    num: float = 0.0
    sum: float = 0.0
    sum_squares: float = 0.0
    bucket_limit: list[float] = field(default_factory=list)
    bucket: list[float] = field(default_factory=list)


@dataclass
class _Image:
    height: int = 0
    width: int = 0
    colorspace: int = 0
    encoded_image_string: bytes = b""


@dataclass
class _Value:
    tag: str = ""
    simple_value: float = 0.0
    image: _Image | None = None
    histo: HistogramProto | None = None
    _tensor: bytes = field(default=b"", repr=False)
    _plugin_name: str = field(default="", repr=False)

    def WhichOneof(self, group: str) -> str:
        kinds = {"image": self.image, "histo": self.histo, "tensor": self._tensor}
        return next((name for name, content in kinds.items() if content), "simple_value")

    def HasField(self, name: str) -> bool:
        return self.WhichOneof("value") == name


class _Values(list[_Value]):
    def add(self, **fields: Any) -> _Value:
        self.append(_Value(**fields))
        return self[-1]


class Summary:
    """Tagged values: `Summary(value=[Summary.Value(tag="loss", simple_value=0.5)])`."""

    Value = _Value
    Image = _Image

    def __init__(self, value: Iterable[_Value] = ()) -> None:
        self.value = _Values(value)

    def SerializeToString(self) -> bytes:
        return v1.serialize_summary(self.value)

    def MergeFromString(self, serialized: bytes) -> int:
        self.value.extend(_values_from(v1.parse_summary(bytes(serialized))))
        return len(serialized)

    def ParseFromString(self, serialized: bytes) -> int:
        self.value = _Values(_values_from(v1.parse_summary(bytes(serialized))))
        return len(serialized)

    @classmethod
    def FromString(cls, serialized: bytes) -> Self:
        return cls(_values_from(v1.parse_summary(bytes(serialized))))

    def __repr__(self) -> str:
        return f"Summary(value={self.value})"


def _values_from(rows: Iterable[Any]) -> Iterator[_Value]:
    for tag, number, image, histogram, *tensor in rows:
        yield _Value(
            tag, number, image and _Image(*image), histogram and HistogramProto(*histogram), *tensor
        )


@dataclass
class Event:
    """One record of an event file. Its summary is empty if it is of another kind."""

    wall_time: float
    step: int
    summary: Summary

    def HasField(self, name: str) -> bool:
        return name == "summary" and bool(self.summary.value)


def summary_iterator(path: str | os.PathLike[str]) -> Iterator[Event]:
    """The events of one file, in order."""
    for wall_time, step, values in v1.read_summary_events(path):
        yield Event(wall_time, step, Summary(_values_from(values)))
