"""DDPG tunes a Fashion-MNIST classifier's hyper-parameters while that trains.

An episode trains the classifier from its first weights. Each step of the environment calls `fit`
with the settings that the agent has chosen, and earns what the accuracy gains on held-out images.
"""

from typing import Any

import numpy as np
from common import add_fashion_folder, agent_arguments, load_fashion, print_returns

import tideflow as tf

keras, layers = tf.keras, tf.keras.layers
Examples = tuple[np.ndarray, np.ndarray]
ROUNDS, ROUND_SIZE = 5, 500


class Tuning:
    """An action is (log10 of the learning rate, log10 of the noise), and whether to mirror."""

    observation_space = tf.agents.Box(0, 1, (2,))
    action_space = tf.agents.Tuple([tf.agents.Box([-4, -2], [0.5, 0.5]), tf.agents.MultiBinary(1)])

    def __init__(self, train: Examples, held_out: Examples) -> None:
        self.train, self.held_out = train, held_out
        self.random = np.random.default_rng()
        stack = [layers.Flatten(), layers.Dense(32, "relu"), layers.Dense(10, "softmax")]
        self.model = keras.Sequential([keras.Input(train[0].shape[1:]), *stack])
        optimizer = keras.optimizers.SGD(clipnorm=10)
        self.model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
        self.first_weights = self.model.get_weights()
        self.round, self.accuracy = 0, 0.0

    def reset(self, *, seed: int | None = None) -> tuple[list[float], dict[str, Any]]:
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.model.set_weights(self.first_weights)
        self.round, self.accuracy = 0, 0.0
        return [0.0, 0.0], {}

    def step(self, action: Any) -> tuple[list[float], float, bool, bool, dict[str, Any]]:
        (log_rate, log_noise), [mirrors] = action
        rows = self.random.integers(len(self.train[0]), size=ROUND_SIZE)
        images, labels = self.train[0][rows], self.train[1][rows]
        images = images + 10**log_noise * self.random.standard_normal(images.shape, np.float32)
        self.model.optimizer.learning_rate = 10**log_rate
        self.model.fit(images[:, :, ::-1] if mirrors else images, labels, batch_size=25, verbose=0)

        before = self.accuracy
        _, self.accuracy = self.model.evaluate(*self.held_out, batch_size=500, verbose=0)
        self.round += 1
        observation = [self.round / ROUNDS, self.accuracy]
        return observation, self.accuracy - before, self.round == ROUNDS, False, {}


def main() -> None:
    parser = agent_arguments(__doc__, steps=2500)
    add_fashion_folder(parser)
    args = parser.parse_args()
    keras.utils.set_random_seed(args.seed)
    images, labels = load_fashion(args.data, "train")
    train, validation = (images[1000:], labels[1000:]), (images[:1000], labels[:1000])

    env = Tuning(train, validation)
    agent = tf.agents.DDPG(
        env,
        seed=args.seed,
        discount=1,
        n_step=ROUNDS,
        warmup_steps=500,
        exploration=tf.agents.OrnsteinUhlenbeck(0.15),
    )
    agent.learn(args.steps, log_dir=args.log_dir)

    observation, _ = env.reset(seed=args.seed)
    for _ in range(ROUNDS):
        action = (log_rate, log_noise), [mirrors] = agent.act(observation)
        observation, *_ = env.step(action)
        print(f"rate {10**log_rate:.3f}, noise {10**log_noise:.2f}, mirrored {bool(mirrors)}")
    # A return is the final accuracy, here on images that the agent has never been paid for.
    print_returns(Tuning(train, load_fashion(args.data, "t10k")), agent, episodes=20)


if __name__ == "__main__":
    main()
