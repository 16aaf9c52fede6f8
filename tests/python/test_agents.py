"""What the agents compute and learn, with their own networks and with the user's."""

import threading

import gymnasium
import numpy as np
import pytest
from agent_tasks import NAMES, Scripted, Switchboard, native_env, small, state_of
from gymnasium import spaces
from support import assert_close, floats

import tideflow as tf

keras, layers = tf.keras, tf.keras.layers


def linear(kernel, bias):
    def make():
        start = keras.initializers.Constant
        return layers.Dense(
            len(bias), kernel_initializer=start(kernel), bias_initializer=start(bias)
        )

    return lambda: keras.Sequential([make()])


def weights_of(network):
    return [weight.ravel() for weight in network.get_weights()]


@pytest.mark.parametrize(("terminated", "target"), [(False, 10), (True, 1)])
def test_a_time_limit_bootstraps_and_a_true_end_does_not(terminated, target):
    agent = tf.agents.DQN(Scripted(), network=linear([[0, 10]], [0, 0]), discount=0.9)
    agent.replay.add([0.0], 0, 1, [1.0], terminated, truncated=not terminated)
    assert agent.update() == {"loss": pytest.approx(target**2 / 2), "max_q": 0}


@pytest.mark.parametrize(
    ("options", "error"), [({}, 3), ({"double_q": False}, 7), ({"huber_delta": 2}, 2)]
)
def test_dqn_descends_its_error(options, error):
    network, optimizer = linear([[1, 0]], [0, 0]), keras.optimizers.SGD(0.1)
    agent = tf.agents.DQN(Scripted(), network=network, optimizer=optimizer, discount=1, **options)
    agent.target_network.set_weights([np.float32([[3, 7]]), np.float32([0, 0])])
    agent.replay.add([0.0], 1, 0, [1.0])
    agent.update()
    assert_close(weights_of(agent.network), [[1, 0], [0, 0.1 * error]])


@pytest.mark.parametrize("tau", [1, 0.25])
def test_targets_move_at_their_period_by_tau(tau):
    agent = small("DQN", Scripted(), tau=tau, target_update_every=3)
    agent.replay.add([1.0], 1, 5, [1.0])
    first = weights_of(agent.network)
    for _ in range(3):
        assert_close(weights_of(agent.target_network), first, 0)
        agent.update()
    expected = [a + tau * (b - a) for a, b in zip(first, weights_of(agent.network), strict=True)]
    assert_close(weights_of(agent.target_network), expected, 1e-7)


def test_ddpg_fits_its_critic_and_then_climbs_it():
    agent = tf.agents.DDPG(
        Scripted(spaces.Box(-1, 1, (1,))),
        actor=linear([[0.5]], [0]),
        critic=linear([[1], [2]], [0]),
        actor_optimizer=keras.optimizers.SGD(0.1),
        critic_optimizer=keras.optimizers.SGD(0.1),
        discount=0.5,
    )
    agent.replay.add([1.0], [0.5], 3, [2.0])
    error = 3 + 0.5 * (2 + 2 * np.tanh(1)) - 2
    assert agent.update()["critic_loss"] == pytest.approx(error**2)
    assert_close(weights_of(agent.critic), [[1 + 0.2 * error, 2 + 0.1 * error], [0.2 * error]])
    slope = (2 + 0.1 * error) * (1 - np.tanh(0.5) ** 2)
    assert_close(weights_of(agent.actor), [[0.5 + 0.1 * slope], [0.1 * slope]])


@pytest.mark.parametrize(("target_entropy", "change"), [(2, 0.01), (-2, -0.01)])
def test_sac_takes_the_lesser_critic_and_adds_the_entropy(target_entropy, change):
    values = iter([4, 6, 0, 0])
    agent = tf.agents.SAC(
        Scripted(spaces.Box(-1, 1, (1,))),
        seed=0,
        actor=linear([[0, 0]], [0.3, np.log(0.5)]),
        critic=lambda: linear([[0], [0]], [next(values)])(),
        critic_optimizer=keras.optimizers.SGD(0.0),
        learning_rate=0.01,
        temperature=0.1,
        target_entropy=target_entropy,
        discount=0.5,
        batch_size=50_000,
    )
    agent.replay.add([1.0], [0.5], 1, [2.0])
    figures = agent.update()

    # The density of tanh(x), by the change of variables on a grid.
    x = np.linspace(-4, 4, 20_001)
    normal = np.exp(-0.5 * ((x - 0.3) / 0.5) ** 2) / (0.5 * np.sqrt(2 * np.pi))
    log_density, mass = np.log(normal / (1 - np.tanh(x) ** 2)), normal / normal.sum()
    targets = 1 + 0.5 * (4 - 0.1 * log_density)
    assert figures["entropy"] == pytest.approx(-mass @ log_density, abs=0.01)
    assert figures["actor_loss"] == pytest.approx(0.1 * mass @ log_density - 4, abs=0.002)
    loss = 0.5 * mass @ ((4 - targets) ** 2 + (6 - targets) ** 2)
    assert figures["critic_loss"] == pytest.approx(loss, abs=0.005)
    assert np.log(agent.temperature / 0.1) == pytest.approx(change, abs=1e-5)


def test_a2c_follows_the_advantages_of_its_rollout():
    env = Scripted()
    agent = tf.agents.A3C(
        env,
        seed=1,
        actor=linear([[0, 0]], [0, 0]),
        critic=linear([[0]], [2]),
        optimizer=keras.optimizers.SGD(1.0),
        workers=1,
        rollout_steps=7,
        discount=0.5,
    )
    agent.learn(7, verbose=0)
    # Five steps to a true end, and two that go on from the critic's value of 2.
    advantages = np.array([1.9375, 1.875, 1.75, 1.5, 1, 2, 2]) - 2
    push = advantages @ (np.eye(2)[env.actions] - 0.5) / 7
    assert_close(weights_of(agent.actor)[1], push)
    assert_close(weights_of(agent.critic)[1], [2 + advantages.mean()])


def test_a3c_weighs_its_entropies_its_values_and_a_shared_penalty():
    class Still(Scripted):
        def step(self, action):
            return [0], 0.0, False, False, {}

    space = spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(1), spaces.Box(-1, 1, (1,))])
    trunk = layers.Dense(
        1, use_bias=False, kernel_initializer="ones", kernel_regularizer=keras.regularizers.L2(1)
    )
    agent = tf.agents.A3C(
        Still(space),
        actor=keras.Sequential([trunk, linear([[0] * 4], [1, 0, 1, 0])()]),
        critic=keras.Sequential([trunk, linear([[0]], [0])()]),
        optimizer=keras.optimizers.SGD(0.1),
        workers=1,
        rollout_steps=2,
        entropy_weight=2,
        value_weight=3,
    )
    agent.learn(2, verbose=0)
    # With no advantage only the entropies move the actor: by p * (1 - p) for a logit of 1.
    step = 0.2 * np.e / (1 + np.e) ** 2
    assert_close(weights_of(agent.actor), [[0.8], [0] * 4, [1 - step, step, 1 - step, 0]])
    assert_close(agent.state_dict()["log_stddev"], [0.2])


def test_workers_undo_none_of_each_others_updates():
    class Sinking(keras.layers.Layer):
        def build(self, shape):
            self.level = self.add_weight(shape=(), initializer="zeros")

        def call(self, x):
            threads.add(threading.get_native_id())
            self.add_loss(self.level + 0)
            return 0 * x[:, :1]

    threads = set()
    critic, optimizer = Sinking(), keras.optimizers.SGD(2**-10)
    agent = tf.agents.A3C(
        tf.agents.CartPole(),
        critic=critic,
        optimizer=optimizer,
        hidden_units=[128, 128],
        rollout_steps=8,
    )
    assert agent.learn(8000, verbose=0).updates == -1024 * critic.level.numpy() == 1000
    assert len(threads) == 2, "it is built here, and traced by one thread for all"


def test_updates_come_in_rounds_and_a_fixed_temperature_stays():
    agent = small(
        "SAC", train_every=10, gradient_steps=3, temperature=0.25, learn_temperature=False
    )
    assert (agent.learn(65, verbose=0).updates, agent.temperature) == (9, 0.25)


def test_a_regularizer_counts_in_the_update():
    network = layers.Dense(
        2, kernel_initializer="ones", kernel_regularizer=keras.regularizers.L2(1)
    )
    agent = tf.agents.DQN(Scripted(), network=network, optimizer=keras.optimizers.SGD(0.1))
    agent.replay.add([0.0], 0, 0, [0.0], True)
    agent.update()
    assert_close(network.kernel, [[0.8, 0.8]])


@pytest.mark.parametrize("name", ["DDPG", "A3C"])
def test_a_layer_that_is_frozen_between_runs_stays_as_it_is(name):
    first, last = layers.Dense(4, "tanh"), layers.Dense(1)
    agent = small(name, critic=keras.Sequential([first, last]))
    agent.learn(40, verbose=0)
    first.trainable = False
    before = state_of(first), state_of(last)
    agent.learn(40, verbose=0)
    assert (state_of(first) == before[0], state_of(last) == before[1]) == (True, False)


@pytest.mark.parametrize("is_shared", [False, True])
def test_the_twin_critic_has_the_frozen_weights_of_the_first(is_shared):
    encoder = layers.Dense(4, trainable=False)

    def make():
        return keras.Sequential([encoder, layers.Dense(1)])

    agent = small("SAC", critic=make if is_shared else make())
    agent.learn(40, verbose=0)
    first, second = (critic.layers for critic in agent.critics)
    assert state_of(first[0]) == state_of(second[0])
    assert state_of(first[1]) != state_of(second[1])


def test_the_default_networks_scale_bytes_wherever_they_are():
    def outputs(top, dtype):
        env = Scripted()
        env.observation_space = spaces.Tuple(
            [spaces.Box(0, top, (3,), dtype), spaces.Box(0, 9, ())]
        )
        return small("DQN", env).network(np.float32([[0, top, top, 9]]))

    assert_close(outputs(255, np.uint8), outputs(1, np.float32))


@pytest.mark.parametrize(
    ("name", "steps", "options"),
    [
        ("DDPG", 1500, {"warmup_steps": 500, "exploration": tf.agents.GaussianNoise(0.5)}),
        ("SAC", 1500, {"temperature": 0.1, "learning_rate": 0.003}),
        ("A3C", 8000, {"learning_rate": 0.003}),
    ],
)
def test_agents_master_a_tuple_of_a_box_bits_and_a_choice(name, steps, options):
    options = options | ({} if name == "A3C" else {"batch_size": 64, "replay_capacity": 2000})
    agent = small(name, Switchboard(), hidden_units=[32, 32], **options)
    agent.learn(steps, verbose=0)
    assert min(agent.evaluate(8)) > -0.45


@pytest.mark.parametrize(
    ("name", "task", "steps", "least"),
    [
        ("DQN", "CartPole-v1", 20_000, 100),
        ("A3C", "CartPole-v1", 40_000, 100),
        ("SAC", "Pendulum-v1", 8000, -400),
        ("DDPG", "Pendulum-v1", 8000, -400),
    ],
)
def test_the_defaults_learn_gymnasiums_tasks(name, task, steps, least):
    agent = getattr(tf.agents, name)(gymnasium.make(task), seed=0)
    agent.learn(steps, verbose=0)
    assert np.mean(agent.evaluate(10)) > least


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_decides_a_run_and_nothing_else_does(name):
    def run(seed):
        tf.random.set_seed(None)
        agent = small(name, seed=seed)
        agent.learn(60, verbose=0)
        return state_of(agent)

    assert run(0) == run(0) != run(1)


@pytest.mark.parametrize("name", ["DQN", "SAC"])
def test_the_users_code_runs_only_while_it_is_traced(name):
    calls = []

    class Watched(layers.Dense):
        def call(self, x):
            calls.append(x)
            return super().call(x)

    own = {"network" if name == "DQN" else "actor": Watched(2)}
    agent = small(name, hidden_units=[128, 128], target_update_every=1, **own)
    agent.learn(40, verbose=0)
    calls.clear()
    assert (agent.learn(40, verbose=0).updates > 0, calls) == (True, [])


class Critic(keras.Model):
    def __init__(self, units):
        super().__init__()
        self.hidden = layers.Dense(units, "relu", kernel_regularizer="l2")
        self.norm, self.dropout = layers.BatchNormalization(), layers.Dropout(0.1)
        self.head = layers.Dense(1)

    def call(self, inputs, training=False):
        x = self.norm(self.hidden(tf.concat(inputs, 1)), training=training)
        return self.head(self.dropout(x, training=training))


def functional_critic():
    inputs = [keras.Input((3,)), keras.Input((1,))]
    return keras.Model(inputs, layers.Dense(1)(layers.Concatenate()(inputs)))


@pytest.mark.parametrize("make", [lambda: Critic(8), functional_critic])
@pytest.mark.parametrize("name", ["DDPG", "SAC"])
def test_the_users_own_critic_is_the_one_that_learns(name, make):
    critic = make()
    agent = small(name, critic=critic)
    before = critic.get_weights()
    agent.learn(40, verbose=0)
    assert not any(
        np.array_equal(a, b) for a, b in zip(before[::2], critic.get_weights()[::2], strict=True)
    )


def test_the_actor_and_the_critic_of_a3c_may_share_layers():
    trunk = layers.Dense(8, "tanh")
    actor, critic = (keras.Sequential([trunk, layers.Dense(units)]) for units in (2, 1))
    agent = tf.agents.A3C(tf.agents.CartPole(), actor=actor, critic=critic)
    assert agent.learn(512, verbose=0).updates == 8
    assert len(agent.trainable_variables) == 6


@pytest.mark.parametrize("shape", [(36, 40, 3), (3, 36, 40)])
def test_images_are_kept_as_bytes_under_convolutions(shape):
    class Screen(Scripted):
        observation_space = spaces.Box(0, 255, shape, np.uint8)

        def reset(self, **keywords):
            return np.full(shape, 7, np.uint8), super().reset(**keywords)[1]

        def step(self, action):
            return np.full(shape, 200), *super().step(action)[1:]

    agent = small("DQN", Screen())
    agent.learn(40, verbose=0)
    assert agent.replay.latest(1).observations.dtype == tf.uint8
    assert agent.network.weights[0].shape == (8, 8, 3, 32)


@pytest.mark.parametrize(
    ("name", "exploration"),
    [("DQN", tf.agents.Boltzmann(0.5)), ("DDPG", tf.agents.OrnsteinUhlenbeck(0.3))],
)
def test_the_collecting_policy_strays_and_the_greedy_one_does_not(name, exploration):
    env = Scripted(None if name == "DQN" else spaces.Box(-1, 1, (1,)))
    agent = small(name, env, exploration=exploration, warmup_steps=0, learning_rate=0.0)
    agent.learn(100, verbose=0)
    collected = env.actions[::5]
    env.actions.clear()
    agent.evaluate(20)
    assert len(np.unique(collected)) > len(np.unique(env.actions[::5])) == 1


def shared_layers():
    stack = [layers.Dense(2)]
    return lambda: keras.Sequential(stack)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("DQN", {"network": layers.Dense(3)}, r"must give \[2, 2\], but gives \[2, 3\]"),
        ("DQN", {"network": shared_layers()}, "weights of its own"),
        ("DQN", {"network": layers.Dense(2), "hidden_units": [4]}, "hidden_units"),
        ("DQN", {"optimizer": "sgd", "learning_rate": 0.1}, "learning_rate"),
        ("DQN", {"exploration": tf.agents.GaussianNoise(0.1)}, "EpsilonGreedy"),
        ("DQN", {"gamma": 0.9}, "gamma"),
        ("DDPG", {"tau": 0}, "tau"),
        ("DDPG", {"discount": np.nan}, "discount"),
        ("SAC", {"batch_size": 0}, "batch_size"),
        ("SAC", {"exploration": tf.agents.GaussianNoise(0.1)}, "exploration"),
        ("SAC", {"actor": 3}, "a layer"),
        ("A3C", {"workers": 0}, "workers"),
    ],
)
def test_unfit_options_are_refused(name, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        getattr(tf.agents, name)(native_env(name), **options)


def test_networks_that_would_quietly_learn_less_are_warned_of():
    with pytest.warns(UserWarning, match="ends in tanh"):
        small("DDPG", actor=keras.Sequential([layers.Dense(1, "tanh")]))
    with pytest.warns(UserWarning, match="equal weights"):
        small("SAC", critic=linear(floats(4, 1), [0]))
