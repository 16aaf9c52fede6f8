"""Agents on Gymnasium's own environments: what they learn, and how fast beside Stable-Baselines3.

    python bench/agents.py returns [--only SAC,DQN] [--seeds 5]
    python bench/agents.py speed PATH/TO/python [--only SAC] [--rounds 3]

`returns` uses the default settings. `speed` gives both libraries the same networks and settings,
and needs an interpreter that has Stable-Baselines3.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time

import gymnasium

#: The environment, the steps, and the mean return that counts as solved.
TASKS = {
    "SAC": ("Pendulum-v1", 20_000, -200),
    "DDPG": ("Pendulum-v1", 20_000, -200),
    "DQN": ("CartPole-v1", 50_000, 475),
    "A3C": ("CartPole-v1", 500_000, 475),
}
EPISODES, WARMUP = 100, 1000
#: The agent, the steps that are timed, and settings by Tideflow's names. The sizes are
#: Tideflow's defaults, or larger ones, with which products count for more than overhead.
RACES = {
    "SAC, 128 units": ("SAC", 1000, {"hidden_units": [128, 128], "batch_size": 128}),
    "SAC, 256 units": ("SAC", 500, {"hidden_units": [256, 256], "batch_size": 256}),
    "DQN, 128 units": ("DQN", 5000, {
        "hidden_units": [128, 128], "batch_size": 128, "train_every": 4, "n_step": 10}),
    "DQN, 256 units": ("DQN", 5120, {
        "hidden_units": [256, 256], "batch_size": 64, "train_every": 256, "gradient_steps": 128}),
}
SHARED = {"learning_rate": 1e-3, "n_step": 1, "train_every": 1, "gradient_steps": 1}
CAPACITY, TARGET_STEPS, DECAY_STEPS, EPSILON = 100_000, 1024, 2000, 0.04


def returns(args: argparse.Namespace) -> None:
    import tideflow as tf

    for name, (task, steps, goal) in TASKS.items():
        if name not in args.only:
            continue
        means, times = [], []
        for seed in range(args.seeds):
            start = time.perf_counter()
            agent = getattr(tf.agents, name)(gymnasium.make(task), seed=seed)
            agent.learn(steps, verbose=0)
            times.append(time.perf_counter() - start)
            means.append(statistics.mean(agent.evaluate(EPISODES)))
        print(f"{name}, {steps:,} steps of {task} in {statistics.median(times):.1f} s: "
              f"{', '.join(f'{mean:.0f}' for mean in means)}; "
              f"{sum(mean >= goal for mean in means)} of {args.seeds} reach {goal}", flush=True)


def our_learner(name: str, env: gymnasium.Env, settings: dict):
    import tideflow as tf

    if name == "DQN":
        updates = TARGET_STEPS * settings["gradient_steps"] // settings["train_every"]
        exploration = tf.agents.EpsilonGreedy(EPSILON, start=1, decay_steps=DECAY_STEPS)
        # The peer has no dueling head and no double Q. It has the Huber loss, and clips.
        dense = tf.keras.layers.Dense
        hidden = [dense(units, "relu") for units in settings.pop("hidden_units")]
        rate = settings.pop("learning_rate")
        settings |= {
            "network": tf.keras.Sequential([*hidden, dense(env.action_space.n)]),
            "optimizer": tf.keras.optimizers.Adam(rate, global_clipnorm=10),
            "double_q": False, "huber_delta": 1, "exploration": exploration,
            "target_update_every": updates,
        }
    agent = getattr(tf.agents, name)(
        env, seed=0, warmup_steps=WARMUP, replay_capacity=CAPACITY, **settings)
    return lambda steps: agent.learn(steps, verbose=0)


def peer_learner(name: str, env: gymnasium.Env, settings: dict):
    import stable_baselines3

    own = {}
    if name == "DQN":
        own = {"target_update_interval": TARGET_STEPS, "exploration_final_eps": EPSILON,
               "exploration_fraction": 0.1}
    agent = getattr(stable_baselines3, name)(
        "MlpPolicy", env, seed=0, learning_starts=WARMUP, buffer_size=CAPACITY,
        learning_rate=settings["learning_rate"], batch_size=settings["batch_size"],
        train_freq=settings["train_every"], gradient_steps=settings["gradient_steps"],
        n_steps=settings["n_step"], policy_kwargs={"net_arch": settings["hidden_units"]}, **own)
    return lambda steps: agent.learn(steps, reset_num_timesteps=False)


def race_here(args: argparse.Namespace) -> None:
    """Prints the steps per second, once the warm-up and the first updates are over."""
    name, steps, settings = RACES[args.race]
    learner = peer_learner if args.peer else our_learner
    learn = learner(name, gymnasium.make(TASKS[name][0]), SHARED | settings)
    learn(1024 if name == "SAC" else 2048)
    start = time.perf_counter()
    learn(steps)
    print(steps / (time.perf_counter() - start))


def speed(args: argparse.Namespace) -> None:
    def rate(python: str, race: str, *flags: str) -> float:
        """Tiny networks may do better on one thread, so each library gets its best count."""
        command = [python, __file__, "here", race, *flags]
        runs = [subprocess.run(command, stdout=subprocess.PIPE, check=True, env=os.environ | own)
                for own in ({}, {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"})]
        return max(float(run.stdout) for run in runs)

    for race, (name, _, _) in RACES.items():
        if name not in args.only:
            continue
        rounds = [(rate(sys.executable, race), rate(args.python, race, "--peer"))
                  for _ in range(args.rounds)]
        ours, theirs = (max(rates) for rates in zip(*rounds))
        print(f"{race}: {ours:,.0f} steps a second, Stable-Baselines3 {theirs:,.0f}: "
              f"{ours / theirs:.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    commands = parser.add_subparsers(required=True)
    for run in (returns, speed):
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        command.add_argument("--only", type=lambda names: names.split(","), default=list(TASKS))
    commands.choices["returns"].add_argument("--seeds", type=int, default=5)
    commands.choices["speed"].add_argument("python")
    commands.choices["speed"].add_argument("--rounds", type=int, default=3)
    here = commands.add_parser("here")
    here.set_defaults(run=race_here)
    here.add_argument("race", choices=RACES)
    here.add_argument("--peer", action="store_true")
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
