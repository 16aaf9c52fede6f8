"""Sessions that initialise or restore themselves, and call hooks."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from tideflow._core import Tensor, v1
from tideflow.compat.v1._building import refuse
from tideflow.compat.v1._graph import get_default_graph, group
from tideflow.compat.v1._session import (
    ConfigProto,
    Feeds,
    Session,
    apply_config,
    feed_pairs,
    session_for,
)
from tideflow.compat.v1.train._hooks import SessionRunHook, log_line, native_hooks, timer_or_none
from tideflow.compat.v1.train._saver import Saver, latest_checkpoint, saver_for
from tideflow.errors import OutOfRangeError

_Path = str | os.PathLike[str]
_Hooks = Iterable[SessionRunHook] | None


class Scaffold:
    """How a graph's session starts, saves and logs. What is left out gets its default.

    Args:
        init_op: Runs, with `init_feed_dict`, unless a checkpoint is restored.
        init_fn: Is then called with the scaffold and the session.
        local_init_op: Runs either way.
        summary_op: What is logged.
        saver: Saves and restores.
    """

    def __init__(
        self,
        init_op: Any = None,
        init_feed_dict: Feeds = None,
        init_fn: Callable[[Scaffold, Session], Any] | None = None,
        *,
        local_init_op: Any = None,
        summary_op: Tensor | None = None,
        saver: Saver | None = None,
    ) -> None:
        def start(own: v1.Scaffold, session: v1.Session) -> None:
            if init_fn is not None:
                init_fn(_scaffold_for(own), session_for(session))

        self._native = v1.scaffold(
            None if init_op is None else group(init_op),
            feed_pairs(get_default_graph(), init_feed_dict),
            start,
            None if local_init_op is None else group(local_init_op),
            summary_op,
            None if saver is None else saver._native,
        )

    def finalize(self) -> Self:
        self._native.finalize()
        return self

    init_op = property(lambda self: self._native.init_op)
    local_init_op = property(lambda self: self._native.local_init_op)
    summary_op = property(lambda self: self._native.summary_op)
    saver = property(lambda self: saver_for(self._native.saver))


def _scaffold_for(native: v1.Scaffold) -> Scaffold:
    scaffold = Scaffold.__new__(Scaffold)
    scaffold._native = native
    return scaffold


@dataclass
class ChiefSessionCreator:
    """Says where a `MonitoredSession` gets its values: a checkpoint, or else the scaffold."""

    scaffold: Scaffold | None = None
    master: str = ""
    config: ConfigProto | None = None
    checkpoint_dir: _Path | None = None
    checkpoint_filename_with_path: _Path | None = None


class MonitoredSession:
    """A session of the default graph that is ready when it is made, and calls hooks.

    As a `with` block, it ends quietly at the end of an iterator.
    """

    def __init__(
        self, session_creator: ChiefSessionCreator | None = None, hooks: _Hooks = None
    ) -> None:
        creator = session_creator or ChiefSessionCreator()
        refuse("MonitoredSession", master=creator.master or None)
        apply_config(creator.config)
        checkpoint = creator.checkpoint_filename_with_path
        if checkpoint is None and creator.checkpoint_dir is not None:
            checkpoint = latest_checkpoint(creator.checkpoint_dir)
        scaffold = creator.scaffold or Scaffold()
        self._native = v1.monitored_session(scaffold._native, native_hooks(hooks), checkpoint)

    def raw_session(self) -> Session:
        """Its runs are unseen by the hooks."""
        return session_for(self._native.raw_session())

    graph = property(lambda self: self.raw_session().graph)

    def run(self, fetches: Any, feed_dict: Feeds = None) -> Any:
        """As `Session.run`."""
        return self._native.run(fetches, feed_pairs(self.graph, feed_dict))

    def should_stop(self) -> bool:
        return self._native.should_stop()

    def close(self) -> None:
        """Ends the hooks, and closes the session."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> bool:
        has_ended = kind is None or issubclass(kind, (OutOfRangeError, StopIteration))
        (self if has_ended else self.raw_session()).close()
        return has_ended


class SingularMonitoredSession(MonitoredSession):
    def __init__(self, hooks: _Hooks = None, *args: Any, **kwargs: Any) -> None:
        """After the hooks, it takes the arguments of `ChiefSessionCreator`."""
        super().__init__(ChiefSessionCreator(*args, **kwargs), hooks)


UNSET: Any = object()


def period(steps: int | None, seconds: float | None, usual: tuple[Any, Any]) -> v1.Timer | None:
    """From a pair of arguments that may be `UNSET`. Giving one turns the other off."""
    if steps is UNSET and seconds is UNSET:
        return timer_or_none(*usual)
    return timer_or_none(None if steps is UNSET else steps, None if seconds is UNSET else seconds)


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: _Path | None = None,
    scaffold: Scaffold | None = None,
    hooks: _Hooks = None,
    chief_only_hooks: _Hooks = None,
    save_checkpoint_secs: float | None = UNSET,
    save_summaries_steps: int | None = UNSET,
    save_summaries_secs: float | None = UNSET,
    config: ConfigProto | None = None,
    *,
    log_step_count_steps: int | None = 100,
    save_checkpoint_steps: int | None = UNSET,
    summary_dir: _Path | None = None,
) -> MonitoredSession:
    """A `MonitoredSession` that resumes from `checkpoint_dir`, and saves and logs there.

    By default it saves every ten minutes, and logs summaries every 100 steps.
    """
    refuse("MonitoredTrainingSession", master=master or None, **{"is_chief=False": not is_chief})
    apply_config(config)
    session = MonitoredSession.__new__(MonitoredSession)
    session._native = v1.monitored_training_session(
        checkpoint_dir,
        summary_dir,
        (scaffold or Scaffold())._native,
        native_hooks(chief_only_hooks, hooks),
        period(save_checkpoint_steps, save_checkpoint_secs, (None, 600)),
        period(save_summaries_steps, save_summaries_secs, (100, None)),
        timer_or_none(log_step_count_steps),
        log_line,
    )
    return session
