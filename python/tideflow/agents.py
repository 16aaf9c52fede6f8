"""Reinforcement learning: DQN, DDPG, SAC and A3C, and the parts that they are made of."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from tideflow._absent import explain_absent_names as _explain_absent_names
from tideflow._core.agents import *


class Environment(Protocol):
    """What agents need of a task, as Gymnasium has it. A class need not derive from this."""

    observation_space: Any
    action_space: Any

    def reset(self, *, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        """Begins an episode, and returns (observation, info)."""
        raise NotImplementedError

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Returns (observation, reward, terminated, truncated, info)."""
        raise NotImplementedError


class LearnResult(NamedTuple):
    """What one call of `learn` did."""

    steps: int
    updates: int
    #: Of the episodes that ended, while exploring.
    returns: list[float]
    #: By step, the mean return of each periodic evaluation.
    evaluations: dict[int, float]


_explain_absent_names(__name__)
