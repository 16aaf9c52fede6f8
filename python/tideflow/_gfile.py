"""`tf.io.gfile`: TensorFlow's names for Python's own functions on local files."""

import contextlib
import glob as _glob
import os
import shutil
from collections.abc import Iterator
from typing import IO, Any

from tideflow import errors
from tideflow._files import each_path

_Path = str | os.PathLike[str]

exists = os.path.exists
isdir = os.path.isdir
join = os.path.join


@contextlib.contextmanager
def _as_op_errors() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise errors.NotFoundError(str(error)) from None
    except PermissionError as error:
        raise errors.PermissionDeniedError(str(error)) from None


def _require_absent(path: _Path) -> None:
    if exists(path):
        raise errors.AlreadyExistsError(f"{os.fspath(path)} exists. Pass `overwrite=True`.")


@_as_op_errors()
def GFile(name: _Path, mode: str = "r") -> IO[Any]:
    """Text is UTF-8, and its line ends are left as they are."""
    if "b" in mode:
        return open(name, mode)
    return open(name, mode, encoding="utf-8", newline="")


def glob(pattern: Any) -> list[str]:
    """The paths that match a pattern or any of several, sorted."""
    return sorted(path for each in each_path(pattern) for path in _glob.glob(os.fsdecode(each)))


@_as_op_errors()
def listdir(path: _Path) -> list[str]:
    """The names in a folder, in no order."""
    return os.listdir(path)


def walk(top: _Path, topdown: bool = True, onerror: Any = None) -> Iterator[Any]:
    """As `os.walk`."""
    return os.walk(top, topdown, onerror)


@_as_op_errors()
def makedirs(path: _Path) -> None:
    """Makes a folder and those above it, unless they exist."""
    os.makedirs(path, exist_ok=True)


@_as_op_errors()
def mkdir(path: _Path) -> None:
    """Makes a folder inside one that exists, unless it does too."""
    if not isdir(path):
        os.mkdir(path)


@_as_op_errors()
def copy(src: _Path, dst: _Path, overwrite: bool = False) -> None:
    """Copies a file."""
    if not overwrite:
        _require_absent(dst)
    shutil.copyfile(src, dst)


@_as_op_errors()
def rename(src: _Path, dst: _Path, overwrite: bool = False) -> None:
    """Moves a file or a folder."""
    if not overwrite:
        _require_absent(dst)
    os.replace(src, dst)


@_as_op_errors()
def remove(path: _Path) -> None:
    """Deletes a file."""
    os.remove(path)


@_as_op_errors()
def rmtree(path: _Path) -> None:
    """Deletes a folder with all that it holds."""
    shutil.rmtree(path)
