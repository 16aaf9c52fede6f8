"""Saving and restoring a session's variables by their names."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from tideflow import _core
from tideflow._core import v1
from tideflow.compat.v1._building import refuse
from tideflow.compat.v1._session import native_session, session_for
from tideflow.compat.v1._variables import global_variables
from tideflow.errors import InvalidArgumentError, NotFoundError
from tideflow.train import CheckpointState

_Path = str | os.PathLike[str]


class _NoCheckpointError(NotFoundError, ValueError):
    """TensorFlow raises the second."""


class Saver:
    """Writes Tideflow's checkpoints, and restores from those and from TensorFlow's.

    Args:
        var_list: Variables, or a dict of them by their keys in the file. By default all.
        max_to_keep: How many of those that it saved are kept. With None or 0, all are.
        keep_checkpoint_every_n_hours: Also keeps one for each such period.
        pad_step_number: Writes the step with eight digits.

    `sharded`, `restore_sequentially` and `save_relative_paths` are hints with no effect: there is
    one file, and a folder can always be moved.
    """

    def __init__(
        self,
        var_list: Iterable[_core.Variable] | Mapping[str, _core.Variable] | None = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        *,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
    ) -> None:
        refuse("Saver", reshape=reshape, name=name)
        options = v1.SaverOptions(max_to_keep or 0, keep_checkpoint_every_n_hours, pad_step_number)
        if isinstance(var_list, Mapping):
            self._native = v1.Saver(dict(var_list), options)
        else:
            self._native = v1.Saver(
                global_variables() if var_list is None else list(var_list), options
            )

    def save(
        self,
        sess: Any,
        save_path: _Path,
        global_step: Any = None,
        *,
        write_meta_graph: bool = True,
        write_state: bool = True,
    ) -> str:
        """Writes "<save_path>-<global_step>.safetensors", and returns that without its suffix."""
        session = native_session(sess)
        if _core.is_tensor(global_step):
            global_step = session_for(session).run(global_step)
        step = None if global_step is None else int(global_step)
        return self._native.save(session, save_path, step, write_meta_graph, write_state)

    def restore(self, sess: Any, save_path: _Path | None) -> None:
        """Gives the variables their values. If any is missing or does not fit, none changes."""
        if save_path is None:
            raise InvalidArgumentError("Cannot restore: save_path is None, as for an empty folder.")
        if not checkpoint_exists(save_path):
            raise _NoCheckpointError(f'Cannot restore: there is no checkpoint "{save_path}".')
        self._native.restore(native_session(sess), save_path)

    @property
    def last_checkpoints(self) -> list[str]:
        return self._native.last_checkpoints()

    def recover_last_checkpoints(self, checkpoint_paths: Iterable[str]) -> None:
        """Takes these for its own, to be deleted in their turn."""
        self._native.recover_last_checkpoints(checkpoint_paths)


def saver_for(native: v1.Saver | None) -> Saver | None:
    if native is None:
        return None
    saver = Saver.__new__(Saver)
    saver._native = native
    return saver


def import_meta_graph(
    meta_graph_or_file: _Path,
    clear_devices: bool = False,
    import_scope: str | None = None,
    input_map: Mapping[str, Any] | None = None,
) -> Saver | None:
    """Adds the graph in a ".meta" file of Tideflow's, and returns a saver for its variables.

    `clear_devices` is a hint with no effect.
    """
    v1.note_placeholders()
    given = input_map or {}
    return saver_for(
        v1.import_meta_graph(
            meta_graph_or_file, import_scope or "", given.keys(), [*given.values()]
        )
    )


def init_from_checkpoint(ckpt_dir_or_file: _Path, assignment_map: Mapping[str, Any]) -> None:
    """Makes the initializers of some variables assign the values in a checkpoint.

    Each key there maps to a variable or its name, or a scope to a scope: `{"old/": "new/"}`.
    """
    names = [getattr(target, "path", target) for target in assignment_map.values()]
    v1.init_from_checkpoint(ckpt_dir_or_file, list(zip(assignment_map, names, strict=True)))


def get_checkpoint_state(checkpoint_dir: _Path) -> CheckpointState | None:
    """The prefixes of a folder's checkpoints, or None."""
    prefixes = v1.all_checkpoint_prefixes(checkpoint_dir)
    return CheckpointState(prefixes[-1], prefixes) if prefixes else None


def latest_checkpoint(checkpoint_dir: _Path) -> str | None:
    """The prefix of the newest, such as "runs/model.ckpt-100", or None."""
    state = get_checkpoint_state(checkpoint_dir)
    return state.model_checkpoint_path if state else None


def checkpoint_exists(checkpoint_prefix: _Path) -> bool:
    prefix = os.fspath(checkpoint_prefix)
    return any(os.path.isfile(prefix + suffix) for suffix in ("", ".safetensors", ".index"))
