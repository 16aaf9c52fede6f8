"""Translates the spaces and environments of Gymnasium, and of Gym before it."""

from __future__ import annotations

import copy
import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from tideflow._core import agents
from tideflow.dtypes import DType
from tideflow.errors import DTypeError, InvalidArgumentError

_SPACES: dict[str, Callable[[Any], agents.Space]] = {
    "Box": lambda space: agents.Box(space.low, space.high, space.shape, space.dtype),
    "Discrete": lambda space: agents.Discrete(space.n, getattr(space, "start", 0)),
    "MultiBinary": lambda space: agents.MultiBinary(space.n),
    "MultiDiscrete": lambda space: agents.MultiDiscrete(
        np.asarray(space.nvec, np.int64),
        start=np.asarray(getattr(space, "start", 0), np.int64),
        dtype=space.dtype,
    ),
    "Tuple": lambda space: agents.Tuple(space.spaces),
    "Dict": lambda space: agents.Dict(space.spaces),
}


def translated_space(space: object) -> agents.Space:
    """By the names of its classes, so that neither library need be installed."""
    for cls in type(space).__mro__:
        if cls.__name__ in _SPACES:
            return _SPACES[cls.__name__](space)
    raise DTypeError(f"A space is one of {', '.join(_SPACES)}, but this is {space!r}.")


def from_config(config: dict[str, Any]) -> Any:
    return agents._space_from_config(config)


def dtype_name(dtype: Any) -> str:
    return dtype.name if isinstance(dtype, DType) else np.dtype(dtype).name


def widened(dtype: Any) -> str:
    """The nearest dtype that tensors have."""
    name = dtype_name(dtype)
    wider = {"float16": "float32", "uint32": "int64", "uint64": "int64"}
    return "int32" if name in ("int8", "int16", "uint16") else wider.get(name, name)


def _rebuild_native(cls: Any, max_episode_steps: int, state: dict[str, Any]) -> Any:
    env = cls.__new__(cls)
    native = agents.CartPole if issubclass(cls, agents.CartPole) else agents.Pendulum
    native.__init__(env, max_episode_steps)
    env.load_state_dict(state)
    return env


def reduce_native(env: Any) -> tuple[Any, ...]:
    return _rebuild_native, (type(env), env.max_episode_steps, env.state_dict()), vars(env) or None


def _attributes(env: Any) -> dict[str, Any]:
    return getattr(env, "__dict__", {})


def _warn_of_lost_settings(env: Any, twin: Any) -> None:
    """A simulator's environment is often copied by calling its constructor again."""
    own, copied = (_attributes(getattr(one, "unwrapped", one)) for one in (env, twin))
    plain = {key: value for key, value in own.items() if isinstance(value, (int, float, str))}
    if lost := [key for key, value in plain.items() if repr(copied.get(key)) != repr(value)]:
        warnings.warn(
            f"The workers' copies of {env!r} differ from it in {', '.join(lost)}. To set such "
            "things for all, give a function that makes an environment.",
            stacklevel=1,
        )


def _takes_seed(env: Any) -> bool:
    """Old wrappers take any keyword, and hand it to a `reset` that takes none."""
    while True:
        try:
            parameters = inspect.signature(env.reset).parameters.values()
        except ValueError:  # It is compiled code.
            return "seed" in (env.reset.__doc__ or "")
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        if not takes_any and all(parameter.name != "seed" for parameter in parameters):
            return False
        if not takes_any or not hasattr(_attributes(env).get("env"), "reset"):
            return True
        env = env.env


def adapt(source: Any, may_copy: bool) -> Any:
    """A native environment as it is, and an `Adapter` for any other, their subclasses too."""
    if isinstance(source, str):
        raise DTypeError(f"Give an environment, such as gymnasium.make({source!r}).")
    is_maker = isinstance(source, type) or (callable(source) and not hasattr(source, "step"))
    env = source() if is_maker else source
    if type(env) in (agents.CartPole, agents.Pendulum):
        return env
    return Adapter(env, source if is_maker else None, may_copy)


class Adapter:
    """One form of `reset` and `step` for environments old and new."""

    def __init__(self, env: Any, maker: Callable[[], Any] | None, may_copy: bool) -> None:
        for name in ("observation_space", "action_space", "reset", "step"):
            if not hasattr(env, name):
                raise DTypeError(f"{env!r} is no environment: it has no `{name}`.")
        if hasattr(env, "single_action_space"):
            raise DTypeError(f"{env!r} is a vector of environments. Give one of them.")
        self._env, self._maker, self._may_copy = env, maker, may_copy
        self._takes_seed = _takes_seed(env)
        self.observation_space = agents.as_space(env.observation_space)
        self.action_space = agents.as_space(env.action_space)

    def __del__(self) -> None:
        if getattr(self, "_maker", None) is not None and hasattr(self._env, "close"):
            self._env.close()

    def clone(self) -> Adapter | None:
        if self._maker is None:
            return Adapter(self._copied(), None, may_copy=False) if self._may_copy else None
        other = self._maker()
        if other is self._env:
            raise InvalidArgumentError("The function must make a new environment at each call.")
        return Adapter(other, self._maker, may_copy=False)

    def _copied(self) -> Any:
        try:
            twin = copy.deepcopy(self._env)
        except Exception as error:
            raise InvalidArgumentError(
                f"Each worker needs an environment of its own, but {self._env!r} cannot be copied. "
                "Give a function that makes one instead."
            ) from error
        _warn_of_lost_settings(self._env, twin)
        return twin

    def reset(self, seed: int | None) -> Any:
        if seed is not None and self._takes_seed:
            result = self._env.reset(seed=seed)
        else:
            if seed is not None and callable(getattr(self._env, "seed", None)):
                self._env.seed(seed)
            result = self._env.reset()
        is_pair = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        return result[0] if is_pair and not self._is_observation(result) else result

    def _is_observation(self, pair: tuple[Any, dict[str, Any]]) -> bool:
        space = self.observation_space
        last = space.spaces[-1] if isinstance(space, agents.Tuple) else None
        return isinstance(last, agents.Dict) and last.spaces.keys() == pair[1].keys()

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        outcome = self._env.step(action)
        count = len(outcome) if isinstance(outcome, (tuple, list)) else 0
        if count == 5:
            observation, reward, terminated, truncated, _ = outcome
        elif count == 4 and not isinstance(outcome[3], (bool, np.bool_)):
            observation, reward, done, info = outcome
            truncated = done and isinstance(info, dict) and info.get("TimeLimit.truncated", False)
            terminated = done and not truncated
        else:
            raise InvalidArgumentError(
                "The environment's `step` must return (observation, reward, terminated, truncated, "
                f"info) or (observation, reward, done, info), but gave {outcome!r}."
            )
        if not isinstance(reward, float):
            reward = _as_reward(reward)
        return observation, reward, bool(terminated), bool(truncated)


def _as_reward(reward: Any) -> float:
    array = np.asarray(reward)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise DTypeError(
            f"The environment's `step` must give one number as reward, not {reward!r}."
        )
    return float(array.item())
