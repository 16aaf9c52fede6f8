"""Trains SAC on one of Bullet's robots. It needs `pip install pybullet-envs-gymnasium`.

That package has no Minitaur, so this teaches the one-legged Hopper. `--env AntBulletEnv-v0` has
four legs, and needs several times the steps. Run it again to carry on from its last checkpoint.
"""

from pathlib import Path

import gymnasium
from common import agent_arguments, print_returns

import tideflow as tf


def main() -> None:
    parser = agent_arguments(__doc__, steps=100_000)
    parser.add_argument("--env", default="HopperBulletEnv-v0")
    parser.add_argument("--folder", type=Path, help="for checkpoints and the policy (runs/ENV)")
    args = parser.parse_args()
    folder = args.folder or Path("runs", args.env)

    # Given a function, the agent evaluates in a simulation of its own.
    def make_env() -> gymnasium.Env:
        return gymnasium.make(f"pybullet_envs_gymnasium:{args.env}")

    agent = tf.agents.SAC(make_env, seed=args.seed, n_step=3, warmup_steps=5000, temperature=0.2)
    agent.learn(
        args.steps,
        log_dir=args.log_dir,
        checkpoint_dir=folder,
        eval_every=10_000,
        eval_episodes=3,
        export_path=folder / "policy.safetensors",
    )
    print_returns(make_env, tf.agents.load_policy(folder / "policy.safetensors"), episodes=10)


if __name__ == "__main__":
    main()
