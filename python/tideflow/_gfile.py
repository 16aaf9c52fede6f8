"""`tf.io.gfile`: TensorFlow's names for Python's own functions on local files."""

import glob as _glob
import os
from typing import IO, Any

from tideflow._files import each_path

_Path = str | os.PathLike[str]

exists = os.path.exists
isdir = os.path.isdir
join = os.path.join
listdir = os.listdir


def GFile(name: _Path, mode: str = "r") -> IO[Any]:
    """Text is UTF-8, and its line ends are left as they are."""
    if "b" in mode:
        return open(name, mode)
    return open(name, mode, encoding="utf-8", newline="")


def glob(pattern: Any) -> list[str]:
    """The paths that match a pattern or any of several, sorted."""
    return sorted(path for each in each_path(pattern) for path in _glob.glob(os.fsdecode(each)))


def makedirs(path: _Path) -> None:
    os.makedirs(path, exist_ok=True)
