"""Small environments and agents for the tests of `tf.agents`."""

import gymnasium
import numpy as np
from gymnasium import spaces

import tideflow as tf

NAMES = ["DQN", "DDPG", "SAC", "A3C"]


def native_env(name, **options):
    return (tf.agents.CartPole if name in ("DQN", "A3C") else tf.agents.Pendulum)(**options)


def small(name, env=None, **options):
    """An agent that makes its first updates within 40 steps. Its A3C repeats exactly."""
    defaults = {"seed": 0, "hidden_units": [16]}
    if name == "A3C":
        defaults |= {"workers": 2, "rollout_steps": 8, "synchronous": True}
    else:
        defaults |= {"warmup_steps": 30, "batch_size": 16, "replay_capacity": 256, "train_every": 1}
    env = native_env(name, max_episode_steps=45) if env is None else env
    return getattr(tf.agents, name)(env, **defaults | options)


def state_of(module):
    return {key: value.numpy().tobytes() for key, value in module.state_dict().items()}


class Scripted(gymnasium.Env):
    """Counts to five. `outcomes` replaces what the steps of those numbers return or do."""

    observation_space = spaces.Box(0, 5, (1,))

    def __init__(self, action_space=None, outcomes=None):
        self.action_space = action_space or spaces.Discrete(2)
        self.outcomes = outcomes or {}
        self.actions, self.seeds, self.position = [], [], None

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        self.position = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        assert self.position < 5, "the episode has ended"
        self.actions.append(action)
        self.position += 1
        if len(self.actions) in self.outcomes:
            return self.outcomes[len(self.actions)]()
        return np.float32([self.position]), 1.0, self.position == 5, False, {}


def action_space_for(name):
    return spaces.Discrete(2) if name in ("DQN", "A3C") else spaces.Box(-1, 1, (1,))


class Switchboard(gymnasium.Env):
    """One step. By the sign that it shows, (2, [1, 0], 4) or (8, [0, 1], 6) is best."""

    observation_space = spaces.Dict(sign=spaces.Discrete(2), clock=spaces.Box(0, 1, ()))
    action_space = spaces.Tuple(
        [spaces.Box(0, 10, (1,)), spaces.MultiBinary(2), spaces.Discrete(3, start=4)]
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign = int(self.np_random.integers(2))
        return {"sign": self.sign, "clock": 0.0}, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        level, bits, gear = action
        error = abs(level[0] - (2, 8)[self.sign]) / 5 + (gear != (4, 6)[self.sign])
        error += np.sum(bits != [1 - self.sign, self.sign])
        return {"sign": 0, "clock": 1.0}, -error, True, False, {}
