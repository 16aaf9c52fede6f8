"""Spaces, the native environments, and those of Gymnasium and Gym under an agent."""

import copy
import gc
import pickle
import threading
import weakref

import gymnasium
import numpy as np
import pytest
from agent_tasks import NAMES, Scripted, action_space_for, small, state_of
from gymnasium import spaces
from support import floats

import tideflow as tf

SPACES = [
    spaces.Box(-1, 2, (2, 3)),
    spaces.Box(np.float32([0, -np.inf]), np.float32([np.inf, 1])),
    spaces.Box(0, 255, (2, 2), np.uint8),
    spaces.Box(-3, 3, (), np.int64),
    spaces.Box(0.1, 0.3, (2,), np.float64),
    spaces.Box(-1, 1, (2,), np.float16),
    spaces.Box(-5, 5, (2,), np.int8),
    spaces.MultiDiscrete([2, 3], np.uint8),
    spaces.Discrete(4, start=-1),
    spaces.MultiBinary([2, 2]),
    spaces.MultiDiscrete([[2, 3], [1, 4]], start=[[0, 5], [-1, 0]]),
    spaces.Tuple([spaces.Box(0, 1, (2,)), spaces.MultiBinary(3)]),
    spaces.Dict(z=spaces.Discrete(2), a=spaces.Tuple([spaces.Box(0, 1, (1,)), spaces.Discrete(3)])),
]


@pytest.mark.parametrize("theirs", SPACES, ids=str)
def test_spaces_flatten_and_round_trip_as_gymnasiums(theirs):
    ours = tf.agents.as_space(theirs)
    theirs.seed(0)
    assert ours.flat_size == spaces.flatdim(theirs)
    ours = pickle.loads(pickle.dumps(ours))
    assert ours == tf.agents.as_space(theirs)
    for seed in range(20):
        value = theirs.sample()
        flat = ours.flatten(value)
        np.testing.assert_array_equal(flat, spaces.flatten(theirs, value).astype(np.float32))
        np.testing.assert_array_equal(ours.flatten(ours.unflatten(flat)), flat)
        assert value in ours
        assert theirs.contains(ours.sample())
        assert theirs.contains(ours.from_outputs(3 * floats(ours.flat_size, seed=seed)))


def test_the_integers_of_a_box_are_equally_likely():
    box = tf.agents.Box(0, 2, (3000,), "int32")
    tf.random.set_seed(0)
    for values in (box.sample(), box.from_outputs(np.linspace(-1, 1, 3000))):
        np.testing.assert_allclose(np.bincount(values), 1000, rtol=0.1)


@pytest.mark.parametrize("value", [None, "a", [0.5], [[0.5], 0.5], [0.5, 2], [np.nan, 0], {}])
def test_a_box_contains_nothing_else(value):
    assert value not in tf.agents.Box(0, 1, (2,))


def test_other_spaces_are_refused():
    with pytest.raises(TypeError, match=r"Box, Discrete.*Text"):
        tf.agents.as_space(spaces.Tuple([spaces.Text(3)]))


@pytest.mark.parametrize("name", ["CartPole", "Pendulum"])
def test_native_environments_follow_gymnasiums_step_for_step(name):
    theirs, ours = gymnasium.make(f"{name}-v1"), getattr(tf.agents, name)()
    assert ours.observation_space == tf.agents.as_space(theirs.observation_space)
    assert ours.action_space == tf.agents.as_space(theirs.action_space)
    random, endings = np.random.default_rng(0), set()
    for episode in range(10):
        seen, _ = theirs.reset(seed=episode)
        ours.reset()
        ours.state = theirs.unwrapped.state
        ending = (False, False)
        while not any(ending):
            if name == "Pendulum":
                action = random.uniform(-3, 3, 1).astype(np.float32)
            else:  # Every other episode is balanced until its time limit.
                action = int(seen @ [0.1, 0.3, 3, 1] > 0 if episode % 2 else random.integers(2))
            seen, reward, *ending, _ = theirs.step(action)
            own, own_reward, *own_ending, _ = ours.step(action)
            np.testing.assert_allclose(own, seen, atol=1e-6)
            assert (own_reward, own_ending) == (pytest.approx(reward, abs=1e-9), ending)
        endings.add(tuple(ending))
    assert endings == {(False, True), (name == "CartPole", name == "Pendulum")}


@pytest.mark.parametrize(("name", "limits"), [("CartPole", [0.05] * 4), ("Pendulum", [np.pi, 1])])
def test_native_episodes_start_all_over_gymnasiums_range(name, limits):
    env = getattr(tf.agents, name)()
    env.reset(seed=0)
    starts = np.array([(env.reset(), env.state)[1] for _ in range(500)]) / limits
    assert np.all((starts.max(0) > 0.95) & (starts.max(0) <= 1))
    assert np.all((starts.min(0) >= -1) & (starts.min(0) < -0.95))


def test_a_copy_of_a_native_environment_goes_on_alike():
    env = tf.agents.CartPole(7)
    env.reset(seed=1)
    twin = copy.deepcopy(env)
    assert (state_of(twin), twin.max_episode_steps) == (state_of(env), 7)


def test_a_subclass_of_a_native_environment_is_obeyed():
    class Generous(tf.agents.CartPole):
        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, 2.0, *rest

    assert small("A3C", Generous(3)).evaluate(1) == [6]


@pytest.mark.parametrize("task", ["Acrobot-v1", "FrozenLake-v1", "Blackjack-v1", "Taxi-v4"])
def test_gymnasiums_environments_work_as_they_are(task):
    for name in ("DQN", "A3C"):
        agent = small(name, gymnasium.make(task))
        assert agent.learn(80, verbose=0).updates > 0
        assert len(agent.evaluate(2, max_episode_steps=20)) == 2


class OldStyle:
    """Its first episode ends at a time limit, and its second for good."""

    observation_space, action_space = spaces.Box(0, 9, (1,)), spaces.Discrete(2)

    def __init__(self):
        self.steps, self.seeds = 0, []

    def seed(self, seed):
        self.seeds.append(seed)

    def reset(self):
        return np.zeros(1)

    def step(self, action):
        self.steps += 1
        info = {"TimeLimit.truncated": True} if self.steps == 2 else {}
        return np.ones(1), np.array([1]), self.steps % 2 == 0, info


class OldWrapper:
    def __init__(self, env):
        self.env = env

    def __getattr__(self, name):
        return getattr(self.env, name)

    def reset(self, **keywords):
        return self.env.reset(**keywords)


@pytest.mark.parametrize("wrap", [OldWrapper, lambda env: env])
def test_an_old_environment_is_seeded_and_its_time_limit_is_no_end(wrap):
    env = wrap(OldStyle())
    agent = small("DQN", env, warmup_steps=0, discount=0.5, n_step=1)
    assert agent.learn(4, verbose=0).returns == [2, 2]
    assert agent.replay.latest(4).discounts.numpy().tolist() == [0.5, 0.5, 0.5, 0]
    assert len(env.seeds) == 1


def test_an_observation_that_is_changed_in_place_is_kept_as_it_was():
    shared = np.zeros(1, np.float32)

    def count():
        shared[0] += 1
        return shared, 0.0, False, False, {}

    agent = small(
        "DQN", Scripted(outcomes=dict.fromkeys(range(1, 5), count)), n_step=1, warmup_steps=0
    )
    agent.learn(4, verbose=0)
    assert agent.replay.latest(4).observations.numpy().ravel().tolist() == [0, 1, 2, 3]


def stall():
    raise ZeroDivisionError("the motor has stalled")


FAULTS = [
    (lambda: (np.zeros(2), 0.0, False, False, {}), ValueError, r"shape \[2\].*declares \[1\]"),
    (lambda: (None, 0.0, False, False, {}), TypeError, r"step.*observation is None"),
    (lambda: ([np.inf], 0.0, False, False, {}), tf.errors.NumericsError, "observation has inf"),
    (lambda: ([0], np.nan, False, False, {}), tf.errors.NumericsError, "step 3.*reward is nan"),
    (lambda: ([0], None, False, False, {}), TypeError, "one number as reward"),
    (lambda: ([0], 0.0, False), ValueError, "must return"),
    (lambda: ([0], 0.0, False, False), ValueError, "must return"),
    (stall, ZeroDivisionError, "stalled"),
]


@pytest.mark.parametrize(("fault", "error", "words"), FAULTS)
@pytest.mark.parametrize("name", NAMES)
def test_a_faulty_step_is_a_clear_error_and_spoils_nothing(name, fault, error, words, tmp_path):
    sound = small(name, Scripted(action_space_for(name)))
    sound.learn(50, verbose=0)
    agent = small(name, Scripted(action_space_for(name), {33 if name == "A3C" else 63: fault}))
    with pytest.raises(error, match=words):
        agent.learn(99, checkpoint_dir=tmp_path, checkpoint_every=50, verbose=0)
    assert [file.name for file in tmp_path.glob("*.safetensors")] == ["ckpt-50.safetensors"]
    agent.restore(tmp_path)
    assert state_of(agent) == state_of(sound)


def test_a_run_goes_on_after_an_error_and_no_return_crosses_it():
    env = Scripted(outcomes={3: stall})
    agent = small("DQN", env, n_step=5, discount=1, warmup_steps=0)
    with pytest.raises(ZeroDivisionError):
        agent.learn(10, verbose=0)
    assert agent.learn(5, verbose=0).returns == [5]
    assert agent.replay.latest(7).rewards.numpy().tolist() == [2, 1, 5, 4, 3, 2, 1]


@pytest.mark.parametrize("env", [Scripted(), tf.agents.CartPole()], ids=["foreign", "native"])
def test_the_user_may_play_in_the_environment_between_runs(env):
    agent = small("DQN", env, n_step=5, discount=1, warmup_steps=0)
    agent.learn(2, verbose=0)
    tf.agents.evaluate(env, None, 1)
    agent.learn(2, verbose=0)
    assert agent.replay.latest(4).rewards.numpy().tolist() == [2, 1, 2, 1]


def test_an_error_on_one_thread_stops_the_workers():
    envs = iter([Scripted(), Scripted(outcomes={20: stall})])
    agent = small("A3C", lambda: next(envs), synchronous=False)
    with pytest.raises(ZeroDivisionError):
        agent.learn(10**9, verbose=0)


def test_each_worker_keeps_its_thread_and_its_environment():
    local, counts = threading.local(), {}

    class Counting(Scripted):
        def step(self, action):
            local.steps = counts[id(self)] = getattr(local, "steps", 0) + 1
            return super().step(action)

    small("A3C", Counting(), workers=3, synchronous=False).learn(100, verbose=0)
    assert sorted(counts.values()) == [33, 33, 34]


def test_workers_need_environments_of_their_own():
    env = Scripted()
    with pytest.raises(ValueError, match="a new environment"):
        tf.agents.A3C(lambda: env)
    env.lock = threading.Lock()
    with pytest.raises(ValueError, match="Give a function"):
        tf.agents.A3C(env)


@pytest.mark.parametrize("name", NAMES)
def test_a_step_may_train_another_model(name):
    class Trainer(Scripted):
        def step(self, action):
            tf.random.set_seed(len(self.actions))
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(model(tf.random.normal([4, 2]), training=True) ** 2)
            assert len(tape.watched_variables()) == 2
            model.optimizer.minimize(loss, model.trainable_variables, tape)
            model.fit(floats(4, 2), floats(4, 1), verbose=0)
            return super().step(action)

    model = tf.keras.Sequential([tf.keras.layers.Dropout(0.5), tf.keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    plain, busy = (small(name, cls(action_space_for(name))) for cls in (Scripted, Trainer))
    plain.learn(50, verbose=0)
    with tf.GradientTape() as outer:
        busy.learn(50, verbose=0)
    assert (model.optimizer.iterations, len(outer.watched_variables())) == (100, 0)
    assert state_of(busy) == state_of(plain)


def test_steps_that_the_user_adds_join_no_episode():
    agent = small("DQN", n_step=3, discount=1, warmup_steps=0)
    agent.learn(2, verbose=0)
    agent.replay.add(np.zeros(4), 0, 1000, np.zeros(4))
    agent.learn(1, verbose=0)
    assert agent.replay.latest(4).rewards.numpy().tolist() == [2, 1, 1000, 1]


def test_a_function_that_makes_a_native_environment_loses_nothing():
    made, given = small("SAC", tf.agents.Pendulum), small("SAC", tf.agents.Pendulum())
    given.learn(80, verbose=0)
    for _ in range(2):
        made.learn(40, verbose=0)
    assert state_of(made) == state_of(given)


def test_episodes_that_never_end_and_copies_that_differ_are_warned_of():
    with pytest.warns(UserWarning, match="cut short"):
        small("DQN", Scripted()).learn(40, eval_every=4, eval_episodes=1, verbose=0)

    class Rebuilt(Scripted):
        def __reduce__(self):
            return Rebuilt, ()

    env = Rebuilt()
    env.gravity = 1.6
    with pytest.warns(UserWarning, match="differ from it in gravity"):
        small("A3C", env)


def test_the_environments_that_a_function_made_are_closed():
    closed = []

    class Closing(Scripted):
        def close(self):
            closed.append(id(self))

    small("A3C", Closing, workers=3).evaluate(1)
    small("A3C", Closing(), workers=3).evaluate(1)
    gc.collect()
    assert len(closed) == 4


def test_an_environment_that_holds_its_agent_is_collected():
    env = Scripted()
    env.agent = small("DQN", env)
    env.agent.learn(40, verbose=0)
    gone = weakref.ref(env)
    del env
    gc.collect()
    assert gone() is None
