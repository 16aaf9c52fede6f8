"""Objects that watch and steer `fit`, `evaluate` and `predict`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tideflow._core.callbacks import BackupAndRestore as BackupAndRestore
from tideflow._core.callbacks import Callback as Callback
from tideflow._core.callbacks import CallbackList as CallbackList
from tideflow._core.callbacks import CSVLogger as CSVLogger
from tideflow._core.callbacks import EarlyStopping as EarlyStopping
from tideflow._core.callbacks import History as History
from tideflow._core.callbacks import LearningRateScheduler as LearningRateScheduler
from tideflow._core.callbacks import ModelCheckpoint as ModelCheckpoint
from tideflow._core.callbacks import ProgbarLogger as ProgbarLogger
from tideflow._core.callbacks import ReduceLROnPlateau as ReduceLROnPlateau
from tideflow._core.callbacks import TensorBoard as TensorBoard
from tideflow._core.callbacks import TerminateOnNaN as TerminateOnNaN
from tideflow.errors import DTypeError

_Hook = Callable[..., Any] | None


class LambdaCallback(Callback):
    """A callback made of functions. Any other hook may be given by keyword."""

    def __init__(
        self,
        on_epoch_begin: _Hook = None,
        on_epoch_end: _Hook = None,
        on_train_begin: _Hook = None,
        on_train_end: _Hook = None,
        on_train_batch_begin: _Hook = None,
        on_train_batch_end: _Hook = None,
        **kwargs: _Hook,
    ) -> None:
        hooks = {
            "on_epoch_begin": on_epoch_begin,
            "on_epoch_end": on_epoch_end,
            "on_train_begin": on_train_begin,
            "on_train_end": on_train_end,
            "on_train_batch_begin": on_train_batch_begin,
            "on_train_batch_end": on_train_batch_end,
        }
        for name, hook in (hooks | kwargs).items():
            if not name.startswith("on_") or not hasattr(Callback, name):
                raise DTypeError(f"LambdaCallback does not take the argument `{name}`.")
            if callable(hook):
                setattr(self, name, hook)
            elif hook is not None:
                raise DTypeError(f"LambdaCallback: `{name}` must be a function, not {hook!r}.")
