"""Saving and restoring state, and moving averages of it."""

from __future__ import annotations

import atexit
import os
import warnings
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from tideflow import _core, nest
from tideflow._core import CheckpointManager as CheckpointManager
from tideflow._core import CheckpointOptions as CheckpointOptions
from tideflow._core.schedules import ExponentialMovingAverage as ExponentialMovingAverage
from tideflow._deferred import Awaited
from tideflow._example import BytesList as BytesList
from tideflow._example import Example as Example
from tideflow._example import Feature as Feature
from tideflow._example import Features as Features
from tideflow._example import FloatList as FloatList
from tideflow._example import Int64List as Int64List
from tideflow.dtypes import DType
from tideflow.errors import DTypeError

_Path = str | os.PathLike[str]

#: Python need not destroy what is alive at exit, so a save in the background is waited for.
_checkpoints: weakref.WeakSet[Checkpoint] = weakref.WeakSet()


@atexit.register
def _finish_saving() -> None:
    for checkpoint in list(_checkpoints):
        checkpoint.sync()


class RestoreStatus:
    """Warns, as it is dropped, of saved values that are still unused, unless that was expected."""

    def __init__(self, path: _Path | None, awaited: Awaited) -> None:
        self._path = path
        self._awaited = awaited
        self._expected = False

    @property
    def _unused(self) -> str | None:
        lines = [f'  unused: "{key}" has no variable' for key in self._awaited.values]
        return "\n".join([f"Not all of {self._path} was used:", *lines]) if lines else None

    def expect_partial(self) -> Self:
        self._expected = True
        return self

    def assert_existing_objects_matched(self) -> Self:
        if self._path is None:
            raise AssertionError("nothing was restored, because the path was None.")
        return self.expect_partial()

    def assert_consumed(self) -> Self:
        self.assert_existing_objects_matched()
        if self._unused is not None:
            raise AssertionError(self._unused)
        return self

    def __del__(self) -> None:
        if self._unused is not None and not self._expected:
            advice = "The rest was restored. Call expect_partial() on the result if that is meant."
            warnings.warn(f"{self._unused}\n{advice}", stacklevel=2)


class Checkpoint(_core.Checkpoint):
    """Saves the variables and modules that it is given, as one safetensors file.

    `Checkpoint(model=model, optimizer=optimizer)` gives keys such as "model/layers/0/kernel".
    """

    def __init__(self, root: _core.Module | None = None, **kwargs: Any) -> None:
        super().__init__()
        _checkpoints.add(self)
        if root is not None:
            kwargs[""] = root  # A member without a name adds nothing to its keys.
        for name, value in kwargs.items():
            for leaf in nest.flatten(value):
                if not isinstance(leaf, (_core.Variable, _core.Module)):
                    raise DTypeError(f"`{name}` must hold variables or modules, not {leaf!r}.")
            setattr(self, name, value)

    def restore(
        self, save_path: _Path | None, *, allow_missing: bool = False, allow_unused: bool = False
    ) -> RestoreStatus:
        """Loads a file, or does nothing for None. If anything does not fit, nothing changes.

        With `allow_missing`, variables that have no saved value keep their own. A saved value that
        has no variable waits for one to be assigned to its attribute. The prefix of a checkpoint
        that TensorFlow wrote is taken too.
        """
        # Only after this returns can the caller say that unused values are expected.
        unused = {} if save_path is None else self._restore(save_path, allow_missing)
        awaited = Awaited(unused)
        awaited.leave_with(self, "")
        status = RestoreStatus(save_path, awaited)
        return status.expect_partial() if allow_unused else status

    read = restore


def checkpoints_iterator(
    checkpoint_dir: _Path,
    min_interval_secs: float = 0,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Iterator[str]:
    """Waits for each new checkpoint in a folder. No manager deletes it during the loop's body.

    It ends after `timeout` seconds without one, unless `timeout_fn` then returns False.
    """
    watcher = _core.CheckpointWatcher(checkpoint_dir, min_interval_secs, timeout)
    while (path := watcher.next()) is not None or (timeout_fn is not None and not timeout_fn()):
        if path is not None:
            yield path


@dataclass
class CheckpointState:
    """A folder's latest checkpoint, and all of them with the oldest first."""

    model_checkpoint_path: str
    all_model_checkpoint_paths: list[str]


def get_checkpoint_state(
    checkpoint_dir: _Path, latest_filename: str | None = None
) -> CheckpointState | None:
    """The checkpoints of a folder, or None. TensorFlow lists its own in `latest_filename`."""
    paths = _core.all_checkpoints(checkpoint_dir, latest_filename or "checkpoint")
    return CheckpointState(paths[-1], paths) if paths else None


def latest_checkpoint(checkpoint_dir: _Path, latest_filename: str | None = None) -> str | None:
    """The newest complete checkpoint in the folder, or None."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    return state.model_checkpoint_path if state else None


class CheckpointReader:
    """The values in a checkpoint of Tideflow's or TensorFlow's, by key."""

    def __init__(self, path: _Path) -> None:
        self._reader = _core.CheckpointReader(path)

    def has_tensor(self, key: str) -> bool:
        return self._reader.contains(key)

    def get_tensor(self, key: str) -> Any:
        return self._reader.read(key).numpy()

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return self._reader.shapes()

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        """What `get_tensor` gives. Keys whose dtype Tideflow lacks are left out."""
        return self._reader.dtypes()


def load_checkpoint(ckpt_dir_or_file: _Path) -> CheckpointReader:
    """Reads a checkpoint, or the latest one of a folder."""
    return CheckpointReader(_core.checkpoint_at(ckpt_dir_or_file))


def list_variables(ckpt_dir_or_file: _Path) -> list[tuple[str, list[int]]]:
    """The keys and shapes in a checkpoint."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: _Path, name: str) -> Any:
    """One value of a checkpoint. The name may end in ":0", as a variable's does in TensorFlow."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))
