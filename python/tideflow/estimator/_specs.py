"""What an estimator is told."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

from tideflow.compat.v1._session import ConfigProto
from tideflow.compat.v1.train._hooks import CheckpointSaverListener, SessionRunHook
from tideflow.compat.v1.train._monitored import UNSET, Scaffold

_Hooks = Iterable[SessionRunHook] | None


class ModeKeys:
    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"


class EstimatorSpec(NamedTuple):
    """What a `model_fn` returns.

    Training needs `loss` and `train_op`, evaluation `loss`, and prediction `predictions`. Each of
    `eval_metric_ops` is a pair from `compat.v1.metrics`, or a stock metric of Keras's.
    """

    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metric_ops: Mapping[str, Any] | None = None
    export_outputs: None = None
    training_chief_hooks: _Hooks = None
    training_hooks: _Hooks = None
    scaffold: Scaffold | None = None
    evaluation_hooks: _Hooks = None
    prediction_hooks: _Hooks = None


@dataclass
class RunConfig:
    """How often an estimator saves and logs. By default it saves every ten minutes."""

    model_dir: str | os.PathLike[str] | None = None
    tf_random_seed: int | None = None
    save_summary_steps: int | None = 100
    save_checkpoints_steps: int | None = UNSET
    save_checkpoints_secs: float | None = UNSET
    session_config: ConfigProto | None = None
    keep_checkpoint_max: int | None = 5
    keep_checkpoint_every_n_hours: float = 10000
    log_step_count_steps: int | None = 100

    is_chief = True

    def __post_init__(self) -> None:
        steps, seconds = self.save_checkpoints_steps, self.save_checkpoints_secs
        if seconds is UNSET:
            self.save_checkpoints_secs = 600 if steps is UNSET else None
        if steps is UNSET:
            self.save_checkpoints_steps = None

    def replace(self, **changes: Any) -> Self:
        """A copy with these changed. Giving one way to time checkpoints turns the other off."""
        fields = copy.copy(vars(self))
        periods = {"save_checkpoints_steps", "save_checkpoints_secs"}
        if periods & changes.keys():
            fields |= dict.fromkeys(periods, UNSET)
        return type(self)(**fields | changes)


@dataclass
class TrainSpec:
    """Without `max_steps`, training goes on until the input ends."""

    input_fn: Callable[..., Any]
    max_steps: int | None = None
    hooks: _Hooks = None
    saving_listeners: Iterable[CheckpointSaverListener] | None = None


@dataclass
class EvalSpec:
    """A checkpoint is passed over if the last evaluation began under `throttle_secs` ago.

    `start_delay_secs` is a hint with no effect, as it is in TensorFlow on one machine.
    """

    input_fn: Callable[..., Any]
    steps: int | None = 100
    name: str | None = None
    hooks: _Hooks = None
    _: KW_ONLY
    start_delay_secs: float = 120
    throttle_secs: float = 600
