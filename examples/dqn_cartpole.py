"""Trains DQN on Gymnasium's CartPole, and runs the policy that evaluated best."""

from pathlib import Path

import gymnasium
from common import agent_arguments, print_returns

import tideflow as tf


def main() -> None:
    parser = agent_arguments(__doc__, steps=50_000)
    parser.add_argument("--policy", type=Path, default="runs/dqn_cartpole.safetensors")
    args = parser.parse_args()

    env = gymnasium.make("CartPole-v1")
    agent = tf.agents.DQN(env, seed=args.seed)
    agent.learn(args.steps, log_dir=args.log_dir, eval_every=5000, export_path=args.policy)

    policy = tf.agents.load_policy(args.policy)
    print(f"{args.policy} is from step {policy.step}")
    print_returns(env, policy, episodes=20)


if __name__ == "__main__":
    main()
