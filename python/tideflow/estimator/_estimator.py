"""The estimator."""

from __future__ import annotations

import copy
import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from tideflow import train
from tideflow._core import v1
from tideflow.compat.v1 import data
from tideflow.compat.v1._building import refuse
from tideflow.compat.v1._graph import GraphKeys, get_collection, get_collection_ref, group
from tideflow.compat.v1._session import apply_config
from tideflow.compat.v1.train import _hooks
from tideflow.compat.v1.train._monitored import Scaffold
from tideflow.compat.v1.train._saver import latest_checkpoint
from tideflow.errors import DTypeError, InvalidArgumentError
from tideflow.estimator._specs import EstimatorSpec, EvalSpec, ModeKeys, RunConfig, TrainSpec
from tideflow.keras.metrics import Metric

_Path = str | os.PathLike[str]
_Hooks = Iterable[_hooks.SessionRunHook] | None
_MODES = (ModeKeys.TRAIN, ModeKeys.EVAL, ModeKeys.PREDICT)


def _call_with(function: Callable[..., Any], **offered: Any) -> Any:
    """Passes those of `offered` that the function has a parameter for."""
    parameters = inspect.signature(function).parameters
    return function(**{name: value for name, value in offered.items() if name in parameters})


def _as_pair(metric: Any) -> Any:
    """A metric of Keras's gives its result and its updates, and is left out of checkpoints."""
    if not isinstance(metric, Metric):
        return metric
    updates = [update for owner, update in get_collection("metric_updates") if owner is metric]
    if not updates:
        raise InvalidArgumentError(
            f"model_fn did not call update_state on the metric {metric.name}."
        )
    result = metric.result()
    saved = get_collection_ref(GraphKeys.GLOBAL_VARIABLES)
    saved[:] = [variable for variable in saved if variable not in metric.variables]
    return result, group(updates)


def _as_values(evaluation: dict[str, Any] | None) -> Any:
    return evaluation and {key: value.numpy() for key, value in evaluation.items()}


class Estimator:
    """Builds a new graph for each call. All that lasts between calls is in its checkpoints.

    Args:
        model_fn: Takes `features`, and any of `labels`, `mode`, `params` and `config`, and returns
            an `EstimatorSpec`.
        model_dir: For checkpoints and summaries. By default a new temporary folder.
        config: How often to save and log.
        params: Passed to `model_fn`, and to any `input_fn` that has such a parameter.
        warm_start_from: A checkpoint, or a folder, that the trainable variables start from.

    An `input_fn` returns the features or `(features, labels)`, or a dataset of those.
    """

    def __init__(
        self,
        model_fn: Callable[..., EstimatorSpec],
        model_dir: _Path | None = None,
        config: RunConfig | None = None,
        params: Any = None,
        warm_start_from: _Path | None = None,
    ) -> None:
        parameters = inspect.signature(model_fn).parameters
        if "features" not in parameters or (params is not None and "params" not in parameters):
            raise InvalidArgumentError("model_fn must take `features`, and `params` if given any.")
        config = config or RunConfig()
        if model_dir and config.model_dir and os.fspath(model_dir) != os.fspath(config.model_dir):
            raise InvalidArgumentError("model_dir differs from that of the RunConfig.")
        apply_config(config.session_config)
        self.model_fn = model_fn
        self.params: Any = copy.deepcopy({} if params is None else params)
        self._warm_start_from = warm_start_from
        self.config = config.replace(model_dir=model_dir or config.model_dir)
        self.model_dir = self.config.model_dir = self._native.model_dir()

    @property
    def _native(self) -> v1.Estimator:
        """It is made for each call, because the collector could not see that it holds this one."""
        config = self.config
        kept = config.keep_checkpoint_max or 0, config.keep_checkpoint_every_n_hours
        return v1.estimator(
            self._build,
            config.model_dir or "",
            config.tf_random_seed,
            _hooks.timer_or_none(config.save_checkpoints_steps, config.save_checkpoints_secs),
            _hooks.timer_or_none(config.save_summary_steps),
            _hooks.timer_or_none(config.log_step_count_steps),
            v1.SaverOptions(*kept, False),
            self._warm_start_from,
            _hooks.log_line,
        )

    def _build(self, features: Any, labels: Any, mode_number: int) -> tuple[Any, ...]:
        mode = _MODES[mode_number]
        if labels is not None and "labels" not in inspect.signature(self.model_fn).parameters:
            raise InvalidArgumentError("input_fn gives labels, but model_fn takes none.")
        settings = {"mode": mode, "params": self.params, "config": self.config}
        spec = _call_with(self.model_fn, features=features, labels=labels, **settings)
        if not isinstance(spec, EstimatorSpec):
            raise DTypeError(f"model_fn must return an EstimatorSpec, but returned {spec!r}.")
        refuse("EstimatorSpec", export_outputs=spec.export_outputs)
        hooks = {
            ModeKeys.TRAIN: (spec.training_hooks, spec.training_chief_hooks),
            ModeKeys.EVAL: (spec.evaluation_hooks,),
            ModeKeys.PREDICT: (spec.prediction_hooks,),
        }
        return (
            spec.predictions,
            spec.loss,
            None if spec.train_op is None else group(spec.train_op),
            {key: _as_pair(metric) for key, metric in (spec.eval_metric_ops or {}).items()},
            (spec.scaffold or Scaffold())._native,
            _hooks.native_hooks(*hooks[mode]),
        )

    def _input(self, input_fn: Callable[..., Any]) -> Callable[[int], Any]:
        def make(mode_number: int) -> Any:
            settings = {"mode": _MODES[mode_number], "params": self.params, "config": self.config}
            given = _call_with(input_fn, **settings)
            if isinstance(given, data.Dataset) and given._inputs:
                raise InvalidArgumentError("input_fn's dataset needs tensors of the graph.")
            return tuple(given) if isinstance(given, list) else given

        return make

    def train(
        self,
        input_fn: Callable[..., Any],
        hooks: _Hooks = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Iterable[_hooks.CheckpointSaverListener] | None = None,
    ) -> Self:
        """Goes on from the latest checkpoint, for `steps`, to `max_steps` or to the input's end."""
        listeners = _hooks.native_listeners(saving_listeners)
        self._native.train(
            self._input(input_fn), steps, max_steps, _hooks.native_hooks(hooks), listeners
        )
        return self

    def evaluate(
        self,
        input_fn: Callable[..., Any],
        steps: int | None = None,
        hooks: _Hooks = None,
        checkpoint_path: _Path | None = None,
        name: str | None = None,
    ) -> dict[str, Any]:
        """The metrics of a checkpoint, by default the latest, with "loss" and "global_step"."""
        options = v1.evaluate_options(steps, _hooks.native_hooks(hooks), checkpoint_path, name)
        return dict(_as_values(self._native.evaluate(self._input(input_fn), options)))

    def predict(
        self,
        input_fn: Callable[..., Any],
        predict_keys: str | Iterable[str] | None = None,
        hooks: _Hooks = None,
        checkpoint_path: _Path | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        """Yields the predictions for each example, or for each batch, until the input ends."""
        predictions = self._native.predict(
            self._input(input_fn),
            [predict_keys] if isinstance(predict_keys, str) else predict_keys or (),
            _hooks.native_hooks(hooks),
            checkpoint_path,
            yield_single_examples,
        )
        while (prediction := predictions.next()) is not None:
            yield prediction

    def eval_dir(self, name: str | None = None) -> str:
        """Where the summaries of evaluations go."""
        return self._native.eval_dir(name)

    def latest_checkpoint(self) -> str | None:
        return latest_checkpoint(self.model_dir)

    def get_variable_names(self) -> list[str]:
        return [name for name, _ in train.list_variables(self.model_dir)]

    def get_variable_value(self, name: str) -> Any:
        """From the latest checkpoint."""
        return train.load_variable(self.model_dir, name)


def train_and_evaluate(
    estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec
) -> tuple[dict[str, Any] | None, list[Any]]:
    """Trains, and stops to evaluate each new checkpoint, and always the last.

    Returns that evaluation, and an empty list where TensorFlow has what was exported.
    """
    evaluation = estimator._native.train_and_evaluate(
        estimator._input(train_spec.input_fn),
        train_spec.max_steps,
        _hooks.native_hooks(train_spec.hooks),
        _hooks.native_listeners(train_spec.saving_listeners),
        estimator._input(eval_spec.input_fn),
        v1.evaluate_options(
            eval_spec.steps, _hooks.native_hooks(eval_spec.hooks), None, eval_spec.name
        ),
        eval_spec.throttle_secs,
    )
    return _as_values(evaluation), []
