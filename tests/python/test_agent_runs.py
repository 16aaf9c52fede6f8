"""`learn` with its logs, checkpoints and exports, and agents in several processes."""

import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import logs
import numpy as np
import pytest
from agent_tasks import NAMES, Scripted, Switchboard, small, state_of
from support import run_program

import tideflow as tf

#: In format version 1: DDPG at step 40, whose action for x is 5 + 5 * tanh(0.5 * x).
FIRST_POLICY = Path(__file__).parent / "files" / "policy-v1.safetensors"


@pytest.mark.parametrize("name", NAMES)
def test_neither_pauses_nor_observers_change_a_run(name, tmp_path):
    unbroken, watched = small(name), small(name)
    unbroken.learn(150, verbose=0)
    for steps in (41, 0, 109):
        folders = {"log_dir": tmp_path / "logs", "checkpoint_dir": tmp_path / "state"}
        watched.learn(steps, **folders, checkpoint_every=13, eval_every=17, eval_episodes=1)
        watched.evaluate(1)
        watched.export(tmp_path / "policy")
    assert state_of(watched) == state_of(unbroken)
    assert len(list((tmp_path / "state").glob("*.safetensors"))) == 3


@pytest.mark.parametrize("name", NAMES)
def test_any_checkpoint_of_an_agent_resumes_bit_for_bit(name, tmp_path):
    def make(seed):
        noise = {"exploration": tf.agents.OrnsteinUhlenbeck(0.2)} if name == "DDPG" else {}
        return small(name, seed=seed, **noise)

    first, second = make(0), make(1)
    first.learn(301, verbose=0)
    tf.train.Checkpoint(mine=first).write(tmp_path / "state")
    tf.train.Checkpoint(mine=second).restore(tmp_path / "state")
    assert first.learn(99, verbose=0) == second.learn(99, verbose=0)
    assert state_of(first) == state_of(second)


SAC_RUN = """
import sys, tideflow as tf
agent = tf.agents.SAC(tf.agents.Pendulum(), seed=4, hidden_units=[32], replay_capacity=2000)
agent.learn(4000, log_dir=sys.argv[1], checkpoint_dir=sys.argv[1], checkpoint_every=130)
"""


def test_a_killed_run_ends_with_the_bytes_and_the_curves_of_an_unbroken_one(tmp_path):
    def start(folder):
        return subprocess.Popen([sys.executable, "-c", SAC_RUN, tmp_path / folder])

    assert start("unbroken").wait(120) == 0
    for step in (1170, 2080):
        process = start("killed")
        while process.poll() is None and not any(
            int(file.stem[5:]) >= step for file in tmp_path.glob("killed/ckpt-*.safetensors")
        ):
            time.sleep(0.002)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert start("killed").wait(120) == 0
    ends = [
        (tmp_path / run / "ckpt-4000.safetensors").read_bytes() for run in ("killed", "unbroken")
    ]
    assert ends[0] == ends[1]
    tag = "episode_return/actor_0"
    assert logs.numbers(tmp_path / "killed", tag) == logs.numbers(tmp_path / "unbroken", tag)


def test_a_loop_of_runs_that_is_started_again_ends_where_it_would_have(tmp_path, capsys):
    def taken(runs, seed=0):
        agent = small("DQN", seed=seed)
        return [agent.learn(40, checkpoint_dir=tmp_path).steps for _ in range(runs)], agent.step

    assert taken(2) == ([40, 40], 80)
    assert taken(4, seed=None) == ([0, 0, 40, 40], 160)
    assert "Restored step 80" in capsys.readouterr().out
    with pytest.raises(ValueError, match=r"seed 0.*folder of its own"):
        taken(1, seed=1)


def test_a_resumed_run_takes_the_options_that_it_is_given_now(tmp_path):
    first = small("SAC", learn_temperature=False)
    first.learn(40, checkpoint_dir=tmp_path, verbose=0)
    second = small("SAC", learning_rate=0.0, temperature=0.5, learn_temperature=False)
    assert second.learn(60, checkpoint_dir=tmp_path, verbose=0).updates == 20
    assert (state_of(second.actor), second.temperature) == (state_of(first.actor), 0.5)


def test_a_checkpoint_serves_another_environment_and_other_workers(tmp_path):
    first = small("A3C")
    first.learn(40, checkpoint_dir=tmp_path, verbose=0)
    second = small("A3C", gymnasium.make("CartPole-v1"), workers=3)
    second.restore(tmp_path)
    assert state_of(second.actor) == state_of(first.actor)
    assert second.learn(60, verbose=0).updates == 3


def test_going_back_to_an_older_checkpoint_is_not_undone(tmp_path):
    agent = small("DQN")
    agent.learn(80, checkpoint_dir=tmp_path, checkpoint_every=40, verbose=0)
    agent.restore(tmp_path / "ckpt-40.safetensors")
    with pytest.raises(ValueError, match=r"restored step 40.*ckpt-80"):
        agent.learn(10, checkpoint_dir=tmp_path, verbose=0)
    assert agent.learn(10, checkpoint_dir=tmp_path / "other", verbose=0).steps == 10


def test_a_damaged_or_foreign_checkpoint_is_not_passed_over(tmp_path):
    small("SAC").learn(40, checkpoint_dir=tmp_path, verbose=0)
    for steps in (0, 50):
        other = small("DDPG")
        other.learn(steps, verbose=0)
        with pytest.raises(ValueError, match="another kind or size of agent"):
            other.learn(80, checkpoint_dir=tmp_path, verbose=0)
    file = tmp_path / "ckpt-40.safetensors"
    file.write_bytes(file.read_bytes()[:-1] + b"\xff")
    with pytest.raises(tf.errors.DataLossError, match=r"ckpt-40.*Delete it"):
        small("SAC").learn(80, checkpoint_dir=tmp_path, verbose=0)


def test_a_second_run_cannot_save_into_a_folder_that_is_in_use(tmp_path):
    def intrude():
        with pytest.raises(tf.errors.FailedPreconditionError, match="Another run"):
            small("SAC").learn(40, checkpoint_dir=tmp_path)
        command = [sys.executable, "-c", SAC_RUN, tmp_path]
        said.append(subprocess.run(command, capture_output=True, text=True, check=False).stderr)
        return [0], 0.0, False, False, {}

    said = []
    small("DQN", Scripted(outcomes={1: intrude})).learn(40, checkpoint_dir=tmp_path, verbose=0)
    assert "Another run is saving checkpoints" in said[0]


def test_a_run_that_diverges_stops_before_it_saves(tmp_path):
    agent = small("DQN", optimizer=tf.keras.optimizers.SGD(1e3))
    with pytest.raises(tf.errors.NumericsError, match="diverged"):
        agent.learn(1000, checkpoint_dir=tmp_path, checkpoint_every=1, verbose=0)
    agent.restore(tmp_path)
    assert all(np.isfinite(weight).all() for weight in agent.network.get_weights())


@pytest.mark.parametrize(("name", "words"), [("SAC", "warm-up of 30"), ("A3C", "8 steps each")])
def test_a_run_without_an_update_says_so(name, words):
    with pytest.warns(UserWarning, match=f"No update was made.*{words}"):
        assert small(name).learn(10, verbose=0).updates == 0


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("DQN", "epsilon loss max_q"),
        ("DDPG", "actor_loss critic_loss max_q stddev"),
        ("SAC", "actor_loss critic_loss entropy max_q temperature"),
        (
            "A3C",
            "actor_loss critic_loss entropy max_value"
            " episode_return/actor_1 episode_length/actor_1",
        ),
    ],
)
def test_the_summaries_of_each_agent(name, own, tmp_path):
    agent = small(name, **({"synchronous": False} if name == "A3C" else {}))
    agent.learn(100, log_dir=tmp_path, eval_every=50, verbose=0)
    common = "episode_return/actor_0 episode_length/actor_0 evaluation/return steps_per_second"
    assert logs.tags(tmp_path) == sorted(f"{common} {own}".split())


def test_summaries_and_the_bar_tell_what_happened(tmp_path, capsys):
    def log_own():
        tf.summary.scalar("battery", 0.5)
        return [2], 3.0, False, False, {}

    exploration = tf.agents.EpsilonGreedy(0.2, start=1, decay_steps=40)
    agent = small("DQN", Scripted(outcomes={7: log_own}), exploration=exploration)
    result = agent.learn(50, log_dir=tmp_path, log_every=20)
    assert result.returns == [5, 7, *[5] * 8]
    assert logs.numbers(tmp_path, "episode_return/actor_0")[:2] == [(5, 5), (10, 7)]
    np.testing.assert_allclose(logs.numbers(tmp_path, "epsilon"), [(20, 0.6), (40, 0.2), (50, 0.2)])
    assert logs.numbers(tmp_path, "battery") == [(6, 0.5)]
    line = capsys.readouterr().out.splitlines()[-1]
    assert "50/50" in line
    assert "return: 5.2" in line


@pytest.mark.parametrize("name", NAMES)
def test_an_exported_policy_is_one_file_that_acts_as_the_live_one(name, tmp_path):
    agent = small(name, None if name == "DQN" else Switchboard())
    agent.learn(64, verbose=0)
    agent.export(tmp_path / "policy.safetensors")
    assert [file.name for file in tmp_path.iterdir()] == ["policy.safetensors"]
    policy = tf.agents.load_policy(shutil.move(tmp_path / "policy.safetensors", tmp_path / "moved"))
    assert (policy.step, policy.action_space) == (64, agent.action_space)
    assert not any(
        "critic" in key or "replay" in key
        for key in tf.train.load_checkpoint(str(tmp_path / "moved")).get_variable_to_shape_map()
    )
    for _ in range(20):
        observation = agent.observation_space.sample()
        np.testing.assert_equal(policy.act(observation), agent.act(observation))
    with pytest.raises((ValueError, TypeError), match=r"act: the observation"):
        policy.act([1, 2, 3, 4, 5])


def test_a_policy_of_the_first_format_still_loads():
    policy = pickle.loads(pickle.dumps(tf.agents.load_policy(FIRST_POLICY)))
    assert policy.step == 40
    assert policy.act([2.0]) == pytest.approx([5 + 5 * np.tanh(1)])
    assert tf.saved_model.load(FIRST_POLICY).act([2.0]).numpy() == pytest.approx([np.tanh(1)])


def test_the_export_holds_the_policy_that_evaluated_best(tmp_path):
    path = tmp_path / "policy"
    agent = small("DDPG", learning_rate=0.03)
    scores = agent.learn(600, eval_every=50, export_path=path, verbose=0).evaluations
    best = max(scores, key=scores.get)
    assert tf.agents.load_policy(path).step == best < 600


def test_a_policy_from_after_the_last_checkpoint_is_not_replaced_by_a_worse(tmp_path):
    def run(outcomes):
        agent = small("DQN", Scripted(outcomes=outcomes))
        periods = {"checkpoint_every": 100, "eval_every": 50, "eval_episodes": 1}
        agent.learn(200, checkpoint_dir=tmp_path, export_path=tmp_path / "p", **periods, verbose=0)

    with pytest.raises(ZeroDivisionError):
        run({161: lambda: ([1], 500.0, True, False, {}), 170: lambda: 1 / 0})
    run({})
    policy = tf.agents.load_policy(tmp_path / "p")
    assert (policy.step, policy.score, policy.origin) == (150, 500, "DQN with seed 0")


def test_a_path_that_cannot_take_the_policy_is_refused_before_any_step(tmp_path):
    (tmp_path / "file").touch()
    agent = small("DQN")
    for path in ("file/policy", "policy.keras", "new/"):
        with pytest.raises((ValueError, OSError), match=path[:4]):
            agent.learn(40, export_path=f"{tmp_path}/{path}", verbose=0)
    assert (agent.step, len(list(tmp_path.iterdir()))) == (0, 1)


def test_without_evaluation_the_export_holds_the_latest_policy(tmp_path):
    agent = small("DQN", Scripted(outcomes={75: lambda: 1 / 0}))
    with pytest.raises(ZeroDivisionError):
        agent.learn(100, export_path=tmp_path / "policy", export_every=30, verbose=0)
    assert tf.agents.load_policy(tmp_path / "policy").step == 60


def test_what_is_no_policy_is_named(tmp_path):
    small("DQN").learn(40, checkpoint_dir=tmp_path, verbose=0)
    for path in (tmp_path, tmp_path / "ckpt-40.safetensors", FIRST_POLICY.with_stem("model-v1")):
        with pytest.raises(ValueError, match="not a policy"):
            tf.agents.load_policy(path)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_of_multiprocessing_do_not_hang(method, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"""
import multiprocessing, tideflow as tf

def train(job):
    name, env = job
    options = {{"warmup_steps": 100}} if name == "SAC" else {{"rollout_steps": 32}}
    agent = getattr(tf.agents, name)(env, seed=0, hidden_units=[256, 256], **options)
    agent.learn(130, log_dir=f"{tmp_path}/{{multiprocessing.current_process().name}}", verbose=0)
    return agent.updates + len(tf.agents.load_policy("{FIRST_POLICY}").act([0.0]))

if __name__ == "__main__":
    jobs = [("SAC", tf.agents.Pendulum()), ("A3C", tf.agents.CartPole())]
    here = list(map(train, jobs))
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        print(here, pool.map(train, jobs))
""")
    result = subprocess.run(
        [sys.executable, script], capture_output=True, text=True, timeout=120, check=False
    )
    assert result.stdout == "[31, 5] [31, 5]\n", result.stderr


def test_a_forked_child_carries_on_with_its_parents_agent(tmp_path):
    program = f"""
    import multiprocessing, tideflow as tf
    agent = tf.agents.SAC(tf.agents.Pendulum(), hidden_units=[256, 256], warmup_steps=10)
    def carry_on():
        agent.learn(20, log_dir="{tmp_path}", checkpoint_dir="{tmp_path}", verbose=0)
    carry_on()
    child = multiprocessing.get_context("fork").Process(target=carry_on)
    child.start()
    child.join()
    agent.restore("{tmp_path}")
    print(child.exitcode, agent.step)
    """
    assert run_program(program).stdout == "0 40\n"
    assert logs.steps(tmp_path, "max_q") == [20, 40]


def test_ctrl_c_stops_any_agent_and_it_can_go_on():
    program = """
    import os, signal, threading, tideflow as tf
    signal.signal(signal.SIGINT, signal.default_int_handler)
    env = tf.agents.CartPole()
    for agent in (tf.agents.DQN(env, warmup_steps=0), tf.agents.A3C(env)):
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            agent.learn(10**9, verbose=0)
        except KeyboardInterrupt:
            print(agent.learn(300, verbose=0).steps)
    """
    assert run_program(program).stdout == "300\n300\n"


@pytest.mark.parametrize("name", ["DQN", "A3C"])
def test_the_interpreter_can_end_while_a_daemon_thread_learns(name):
    program = f"""
    import threading, time, gymnasium, tideflow as tf
    agent = tf.agents.{name}(gymnasium.make("CartPole-v1"))
    threading.Thread(target=lambda: agent.learn(10**9, verbose=0), daemon=True).start()
    while agent.step < 2000:
        time.sleep(0.01)
    """
    assert run_program(program).stderr == ""
