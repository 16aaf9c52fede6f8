"""What a monitored session or an estimator calls around each run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from tideflow import _core
from tideflow._core import v1
from tideflow._utilities import get_logger
from tideflow.compat.v1._building import as_list
from tideflow.compat.v1._session import Session, feed_pairs, session_for
from tideflow.compat.v1.summary import FileWriter
from tideflow.compat.v1.train._saver import Saver
from tideflow.errors import DTypeError, NumericsError


class NanLossDuringTrainingError(NumericsError, RuntimeError):
    """The loss became NaN."""


class SessionRunArgs(NamedTuple):
    fetches: Any
    feed_dict: Mapping[Any, Any] | None = None


class SessionRunValues(NamedTuple):
    """`results` are those of the hook's own fetches."""

    results: Any
    options: None = None
    run_metadata: None = None


class SessionRunContext:
    def __init__(self, original_args: SessionRunArgs, session: Session) -> None:
        self.original_args = original_args
        self.session = session
        self.stop_requested = False

    def request_stop(self) -> None:
        """Ends the loop after this run."""
        self.stop_requested = True


class SessionRunHook:
    """The base for your own hooks."""

    def begin(self) -> None:
        """Is called in the graph, before there is a session."""

    def after_create_session(self, session: Session, coord: None) -> None:
        """Is called once the variables have their values."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """May add fetches and feeds to the run."""

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Gets the values of its fetches."""

    def end(self, session: Session) -> None:
        """Is not called if the loop ends by an error."""


class CheckpointSaverListener:
    """The base for code that runs around each save."""

    def begin(self) -> None:
        """Is called in the graph, before there is a session."""

    def before_save(self, session: Session, global_step_value: int) -> None:
        """Is called before each."""

    def after_save(self, session: Session, global_step_value: int) -> bool | None:
        """True stops training."""

    def end(self, session: Session, global_step_value: int) -> None:
        """Is called after the last."""


class _HookAdapter:
    """Is called by the library with the name of a method and its own kind of arguments."""

    def __init__(self, hook: SessionRunHook) -> None:
        self._hook = hook

    def __call__(self, method: str, *arguments: Any) -> Any:
        return getattr(self, method)(*arguments)

    def begin(self) -> None:
        self._hook.begin()

    def after_create_session(self, session: v1.Session) -> None:
        self._hook.after_create_session(session_for(session), None)

    def before_run(self, native: v1.Session, fetches: Any, feeds: Any) -> tuple[Any, Any, bool]:
        session = session_for(native)
        feed_dict = {target: value.numpy() for target, value in feeds}
        self._context = SessionRunContext(SessionRunArgs(fetches, feed_dict or None), session)
        more = self._hook.before_run(self._context) or SessionRunArgs(None)
        return more.fetches, feed_pairs(session.graph, more.feed_dict), self._context.stop_requested

    def after_run(self, results: Any) -> bool:
        self._hook.after_run(self._context, SessionRunValues(results))
        return self._context.stop_requested

    def end(self, session: v1.Session) -> None:
        self._hook.end(session_for(session))


class _StockHook(SessionRunHook):
    _native: v1.Hook

    def __init_subclass__(cls) -> None:
        if overridden := vars(cls).keys() & {
            name for name in vars(SessionRunHook) if name[0] != "_"
        }:
            raise DTypeError(
                f"A stock hook runs in C++, so `{min(overridden)}` cannot be overridden. Derive "
                "from SessionRunHook, and pass both hooks."
            )


def native_hooks(*lists: Iterable[SessionRunHook] | None) -> list[Any]:
    hooks = [hook for given in lists for hook in given or ()]
    for hook in hooks:
        if not isinstance(hook, SessionRunHook):
            raise DTypeError(f"a hook must be a SessionRunHook, but got {hook!r}.")
    return [hook._native if isinstance(hook, _StockHook) else _HookAdapter(hook) for hook in hooks]


def native_listeners(listeners: Iterable[CheckpointSaverListener] | None) -> list[Any]:
    def adapter(listener: CheckpointSaverListener) -> Callable[..., Any]:
        return lambda method, *arguments: getattr(listener, method)(
            *(session_for(x) if isinstance(x, v1.Session) else x for x in arguments)
        )

    return [adapter(listener) for listener in listeners or ()]


def timer_or_none(steps: int | None, seconds: float | None = None) -> v1.Timer | None:
    return v1.Timer(steps or None, seconds or None) if steps or seconds else None


def log_line(line: str) -> None:
    get_logger().info("%s", line)


class SecondOrStepTimer:
    """Is due the first time that it is asked, and then after so many seconds or steps."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        self._period = every_steps, every_secs
        self.reset()

    def reset(self) -> None:
        self._native = v1.Timer(*self._period)

    def should_trigger_for_step(self, step: int) -> bool:
        return self._native.is_due(int(step))

    def update_last_triggered_step(self, step: int) -> tuple[Any, Any]:
        """Returns the seconds and the steps since the last time."""
        return self._native.note(int(step)) or (None, None)

    def last_triggered_step(self) -> int | None:
        return self._native.last_step()


class StopAtStepHook(_StockHook):
    """Stops `num_steps` after the start, or at the global step `last_step`."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        self._native = v1.stop_at_step_hook(num_steps, last_step)


class NanTensorHook(_StockHook):
    """Raises, or else warns and stops, if the loss is NaN."""

    def __init__(self, loss_tensor: _core.Tensor, fail_on_nan_loss: bool = True) -> None:
        self._native = v1.nan_tensor_hook(loss_tensor, fail_on_nan_loss)


class LoggingTensorHook(_StockHook):
    """Logs the values of a dict or a list of tensors or names, at the level `INFO`."""

    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], str] | None = None,
    ) -> None:
        def show(values: dict[Any, Any]) -> None:
            plain = ", ".join(f"{key} = {value}" for key, value in values.items())
            log_line(formatter(values) if formatter else plain)

        if not isinstance(tensors, Mapping):
            tensors = {getattr(tensor, "name", tensor): tensor for tensor in tensors}
        timer = timer_or_none(every_n_iter, every_n_secs)
        self._native = v1.logging_tensor_hook(dict(tensors), timer, at_end, show)


def _writer(output_dir: str | None, summary_writer: FileWriter | None) -> v1.FileWriter | None:
    writer = summary_writer or (FileWriter(output_dir) if output_dir else None)
    return None if writer is None else writer._native


class StepCounterHook(_StockHook):
    """Logs the steps per second."""

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: str | None = None,
        summary_writer: FileWriter | None = None,
    ) -> None:
        timer = v1.Timer(every_n_steps, every_n_secs)
        self._native = v1.step_counter_hook(timer, _writer(output_dir, summary_writer), log_line)


class SummarySaverHook(_StockHook):
    """Logs `summary_op`, or the scaffold's, every so many steps or seconds."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: str | None = None,
        summary_writer: FileWriter | None = None,
        scaffold: Any = None,
        summary_op: Any = None,
    ) -> None:
        writer = _writer(output_dir, summary_writer)
        if writer is None or (scaffold is None) == (summary_op is None):
            raise DTypeError(
                "SummarySaverHook needs a folder or a writer, and a scaffold or an op."
            )

        def summaries() -> list[Any]:
            return as_list(summary_op if scaffold is None else scaffold.finalize().summary_op)

        self._native = v1.summary_saver_hook(v1.Timer(save_steps, save_secs), writer, summaries)


class CheckpointSaverHook(_StockHook):
    """Saves at the start, every so many seconds or steps, and at the end."""

    def __init__(
        self,
        checkpoint_dir: str | os.PathLike[str],
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Saver | None = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: Iterable[CheckpointSaverListener] | None = None,
    ) -> None:
        self._native = v1.checkpoint_saver_hook(
            os.path.join(checkpoint_dir, checkpoint_basename),
            v1.Timer(save_steps, save_secs),
            lambda: (saver or (scaffold and scaffold.saver) or Saver())._native,
            native_listeners(listeners),
        )


class FinalOpsHook(SessionRunHook):
    """Keeps, as `final_ops_values`, what `final_ops` are when the session ends."""

    def __init__(
        self, final_ops: Any, final_ops_feed_dict: Mapping[Any, Any] | None = None
    ) -> None:
        self._run = final_ops, final_ops_feed_dict
        self.final_ops_values = None

    def end(self, session: Session) -> None:
        self.final_ops_values = session.run(*self._run)


class FeedFnHook(SessionRunHook):
    """Adds the dict that `feed_fn` returns to each run."""

    def __init__(self, feed_fn: Callable[[], Mapping[Any, Any]]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())
