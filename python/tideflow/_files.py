"""The Python side of file formats: options and results."""

import os
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from tideflow._core import Tensor

PathLike: TypeAlias = str | bytes | os.PathLike[str] | Tensor


@dataclass
class TFRecordOptions:
    """How a `TFRecordWriter` packs its file: "GZIP" or "ZLIB", at a level from 0 to 9."""

    compression_type: str | None = None
    _: KW_ONLY
    compression_level: int | None = None


class CsvTable(tuple[Tensor, Any]):
    """The pair `(features, labels)`, in which the labels are None if none were asked for."""

    #: The names of the features. Empty if the file has none.
    columns: list[str]
    #: What the labels 0, 1, ... stand for. Empty if they were numbers in the file.
    classes: list[str]

    @property
    def features(self) -> Tensor:
        return self[0]

    @property
    def labels(self) -> Any:
        return self[1]


def each_path(paths: Any) -> Iterator[Any]:
    """The paths in a string, a tensor, an array, or any iterable of those."""
    if isinstance(paths, Tensor):
        paths = paths.numpy()
    if hasattr(paths, "tolist"):
        paths = paths.tolist()
    if isinstance(paths, (str, bytes, os.PathLike)):
        yield paths
    else:
        for item in paths:
            yield from each_path(item)
