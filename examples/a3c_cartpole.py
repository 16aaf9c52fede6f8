"""Trains A3C on the native CartPole, whose workers need no interpreter lock."""

from common import agent_arguments, positive, print_returns

import tideflow as tf


def main() -> None:
    parser = agent_arguments(__doc__, steps=500_000)
    parser.add_argument("--workers", type=positive, default=4)
    parser.add_argument("--synchronous", action="store_true", help="A2C, which repeats exactly")
    args = parser.parse_args()

    env = tf.agents.CartPole()
    agent = tf.agents.A3C(env, seed=args.seed, workers=args.workers, synchronous=args.synchronous)
    agent.learn(args.steps, log_dir=args.log_dir)
    print_returns(env, agent, episodes=20)


if __name__ == "__main__":
    main()
