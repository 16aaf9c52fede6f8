"""The examples of models, run briefly on made-up data."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import mpirun, write_idx, write_striped_images

ROOT = Path(__file__).parents[2]


def run(example, *arguments):
    program = [sys.executable, ROOT / "examples" / example]
    if not example.endswith(".py"):
        program = [ROOT / "build/dev/examples" / example]
    if not program[-1].exists():
        pytest.skip("`make build` builds the example")
    command = [*program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def figure_and_baseline(example, *arguments):
    result = run(example, *arguments)
    assert result.returncode == 0, result.stderr
    return [float(number) for number in re.findall(r"-?\d+\.\d+", result.stdout.splitlines()[-1])]


def test_the_dual_encoder_finds_unseen_mixtures_of_colours(tmp_path):
    pictures = tmp_path / "app/assets/images/tanuki_emoji"
    for folder in (pictures, tmp_path / "vendor/unicode"):
        folder.mkdir(parents=True)
    lines = []
    for code, (r, g, b) in enumerate(np.ndindex(6, 6, 6), 0x100):
        Image.new("RGB", (4, 4), (50 * r, 50 * g, 50 * b)).save(pictures / f"emoji_u{code:x}.png")
        lines.append(f"{code:X} FE0F ; fully-qualified # ? E1.0 red{r} green{g} blue{b}\n")
    (tmp_path / "vendor/unicode/emoji-test.txt").write_text("".join(lines))
    recall, chance = figure_and_baseline("dual_encoder.py", "--data", tmp_path, "--epochs", "30")
    assert recall > 3 * chance


def test_the_embeddings_learn_which_words_share_a_topic(tmp_path):
    random = np.random.default_rng(0)
    letters = "abcdefghijklmnopqrst"
    topics = random.choice(list(letters), 2000).repeat(50)
    words = [
        topic + a + b
        for topic, (a, b) in zip(topics, random.choice(list("abcdef"), (10**5, 2)), strict=True)
    ]
    (tmp_path / "text").write_text(" ".join(words))
    found, chance = figure_and_baseline("word_embeddings.py", "--data", tmp_path / "text")
    assert found > 3 * chance


def test_the_gan_draws_even_images(tmp_path):
    for part, count in (("train", 4096), ("t10k", 256)):
        shades = np.random.default_rng(count).integers(256, size=count)
        write_idx(tmp_path / f"{part}-images-idx3-ubyte", shades.repeat(64).reshape(-1, 8, 8))
        write_idx(tmp_path / f"{part}-labels-idx1-ubyte", shades // 26)
    picture = tmp_path / "samples.png"
    distance, baseline = figure_and_baseline(
        "gan.py", "--data", tmp_path, "--epochs", "12", "--picture", picture
    )
    assert distance < baseline
    with Image.open(picture) as samples:
        assert samples.size == (64, 64)


def test_the_ranker_orders_pairs(tmp_path):
    write_striped_images(tmp_path)
    ordered, _ = figure_and_baseline("ranking", "--data", tmp_path, "--epochs", "5")
    assert ordered > 0.98


def test_the_machine_learns_a_circle_from_a_spreadsheet(tmp_path):
    points = np.random.default_rng(0).normal(size=(400, 2))
    rows = [f"{x:.2f};{y:.2f};{'yes' if x * x + y * y < 1.4 else 'no'}" for x, y in points]
    table = tmp_path / "points.csv"
    table.write_text("\r\n".join(["x;y;Inside", *rows]).replace(".", ","), encoding="utf-16")
    accuracy, baseline = figure_and_baseline("elm_csv.py", table, "--label", "inside")
    assert accuracy > 0.9 > 0.65 > baseline
    assert "two classes" in run("elm_csv.py", table, "--label", "x").stderr
    assert "Traceback" not in run("elm_csv.py", table, "--label", "absent").stderr


@pytest.mark.parametrize(
    ("example", "package"),
    [
        ("dual_encoder.py", "ruby-tanuki-emoji"),
        ("word_embeddings.py", "dict-gcide"),
        ("gan.py", "dataset-fashion-mnist"),
        ("ranking", "dataset-fashion-mnist"),
    ],
)
def test_missing_data_names_the_package(example, package, tmp_path):
    result = run(example, "--data", tmp_path / "absent")
    assert result.returncode == 1
    assert package in result.stderr


@pytest.mark.parametrize("example", ["federated_averaging.py", "federated_primitives.py"])
def test_the_federated_examples_learn(example, tmp_path):
    write_striped_images(tmp_path)
    accuracy, chance = figure_and_baseline(example, "--data", tmp_path, "--rounds", "4")
    assert accuracy > 5 * chance


@pytest.mark.parametrize(
    "example", ["examples/fashion_workers.py", "build/dev/examples/fashion_workers"]
)
def test_workers_learn_and_only_the_chief_reports(example, tmp_path):
    if not (ROOT / example).exists():
        pytest.skip("`make build` builds the example")
    write_striped_images(tmp_path)
    program = [sys.executable, ROOT / example] if example.endswith(".py") else [ROOT / example]
    command = mpirun(2, *program, "--data", tmp_path, "--run-dir", tmp_path / "run", "--epochs", 2)
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    [accuracy] = re.findall(r"test accuracy (\S+) on 2 workers", result.stdout)
    assert float(accuracy) > 0.9


def test_the_agents_beat_random_policies(tmp_path):
    write_striped_images(tmp_path)
    for margin, *command in [
        (500, "sac_pendulum", "--folder", tmp_path / "sac", "--steps", "8000"),
        (100, "dqn_cartpole.py", "--policy", tmp_path / "policy", "--steps", "20000"),
        (100, "a3c_cartpole.py", "--steps", "100000", "--synchronous"),
        (0.03, "ddpg_tuning.py", "--data", tmp_path, "--steps", "1000"),
    ]:
        learned, random = figure_and_baseline(*command)
        assert learned > random + margin, command


def test_the_robot_example_runs_on_a_stand_in_for_bullet(tmp_path, monkeypatch):
    (tmp_path / "pybullet_envs_gymnasium.py").touch()
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}")
    arguments = "--env", "Pendulum-v1", "--folder", tmp_path / "run", "--steps", "10000"
    learned, random = figure_and_baseline("sac_robot.py", *arguments)
    assert learned > random + 500
