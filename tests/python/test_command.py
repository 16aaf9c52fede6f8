"""The `tideflow` command."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from logs import steps
from support import FIRST_MODEL as MODEL
from support import write_striped_images

import tideflow as tf
from tideflow import keras

BUILT_FROM_CPP = Path(tf.__file__).parents[2] / "cli" / "tideflow"


def run(*arguments, code=0, program=(sys.executable, "-m", "tideflow")):
    command = [*program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == code, result.stderr
    return result.stdout if code < 2 else result.stderr


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def test_help_version_and_wrong_use():
    assert run("--version").split() == ["tideflow", tf.__version__]
    assert "--validation-split" in run("train", "--help")
    assert "required" in run(code=2)
    assert "fly" in run("fly", code=2)
    assert "--frobnicate" in run("inspect", MODEL, "--frobnicate", code=2)
    assert "absent.safetensors" in run("inspect", "absent.safetensors", code=2)


@pytest.mark.skipif(not BUILT_FROM_CPP.exists(), reason="the package is installed, not built here")
def test_a_model_from_python_runs_without_python(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[1.0, 1.0], [0.5, 0.0]]))
    printed = run("predict", MODEL, tmp_path / "x.npy", program=[BUILT_FROM_CPP])
    assert rows_of(printed) == [["output"], ["6"], ["2"]]


def test_predict_on_a_table(tmp_path):
    table = tmp_path / "x.csv"
    table.write_text("b;label;a\n1,5;x;0\n0;y;2\n")
    printed = run("predict", MODEL, table, "--inputs", "a,b", "--json")
    assert json.loads(printed) == {"output": [[5.5], [5.0]]}
    run("predict", MODEL, table, "--label", "label", "-o", tmp_path / "y.npy")
    assert np.load(tmp_path / "y.npy").tolist() == [[4], [7]]
    assert "x.csv" in run("predict", MODEL, table, "--inputs", "a", code=2)


def test_predict_leaves_an_empty_label_unread_and_takes_text(tmp_path):
    (tmp_path / "x.csv").write_text("a,b,price\n1,1,\n0,2,\n")
    assert run("predict", MODEL, tmp_path / "x.csv", "--label", "price").split() == [
        "output",
        "6",
        "7",
    ]
    (tmp_path / "x.csv").write_text("1,9,1\n0,9,2\n")
    assert run("predict", MODEL, tmp_path / "x.csv", "--label", 1).split() == ["output", "6", "7"]

    count = keras.layers.TextVectorization(vocabulary=["cat"], output_mode="count")
    keras.Sequential([keras.Input((1,), dtype="string"), count]).save(tmp_path / "counter")
    (tmp_path / "x.csv").write_text('id,text\n1,"cat, cat"\n2,a dog\n')
    printed = run("predict", tmp_path / "counter", tmp_path / "x.csv", "--inputs", "text")
    assert rows_of(printed)[1:] == [["0", "2"], ["2", "0"]]


def test_arrays_go_by_their_names(tmp_path):
    b, a = keras.Input((1,), name="b"), keras.Input((1,), name="a")
    keras.Model([b, a], a - b).save(tmp_path / "minus")
    np.savez(tmp_path / "x.npz", a=[[5.0]], b=[[2.0]])
    assert run("predict", tmp_path / "minus", tmp_path / "x.npz").split() == ["output", "3"]


def test_labels_of_text_need_their_order(tmp_path):
    (tmp_path / "x.csv").write_text("a,b,kind\n1,0,dog\n")
    command = ["train", MODEL, tmp_path / "x.csv", "--label", "kind", "--run", tmp_path, "--json"]
    assert "--classes dog" in run(*command, code=2)
    assert json.loads(run(*command, "--classes", "cat,dog"))["epochs"][0]["loss"] == (3 - 1) ** 2


def test_inspect(tmp_path):
    model = json.loads(run("inspect", MODEL, "--json"))
    assert (model["kind"], model["parameters"], model["optimizer"]) == ("model", 3, "SGD")
    tf.train.Checkpoint(table=tf.Variable(tf.zeros([4, 2]))).save(tmp_path / "ckpt")
    assert ["table", "float32", "[4,2]"] in map(str.split, run("inspect", tmp_path).splitlines())
    writer = tf.summary.create_file_writer(tmp_path)
    with writer.as_default():
        for step in (3, 4):
            tf.summary.histogram("spread", [1, 2], step)
    assert json.loads(run("inspect", writer.path, "--json"))["series"] == [
        {"tag": "spread", "kind": "histograms", "points": 2, "first_step": 3, "last_step": 4}
    ]


def test_inspect_tells_where_a_policy_comes_from(tmp_path):
    path = tmp_path / "policy.safetensors"
    agent = tf.agents.DQN(tf.agents.CartPole(), seed=3, warmup_steps=10)
    scores = agent.learn(20, eval_every=20, export_path=path, verbose=0).evaluations
    policy = json.loads(run("inspect", path, "--json"))
    assert (policy["origin"], policy["step"]) == ("DQN with seed 3", 20)
    assert (policy["score"], policy["actions"]) == (scores[20], "Discrete(2)")

    other = tf.Module()
    other.act = tf.function(lambda x: x, input_signature=[tf.TensorSpec([2])])
    tf.saved_model.save(other, tmp_path / "other")
    described = json.loads(run("inspect", tmp_path / "other", "--json"))
    assert described["functions"][0]["function"] == "act"
    assert "step" not in described


def test_diff(tmp_path):
    def saved(name, **values):
        variables = {key: tf.Variable(value) for key, value in values.items()}
        return tf.train.Checkpoint(**variables).write(tmp_path / name)

    first = saved("first", same=np.nan, near=[1.0, 2.0])
    near = saved("near", same=np.nan, near=[1.0, 2.5])
    assert run("diff", first, first) == "0 of 2 tensors differ.\n"
    [found] = json.loads(run("diff", first, near, "--json", code=1))["differences"]
    assert (found["key"], found["largest"]) == ("near", 0.5)
    run("diff", first, near, "--tolerance", "0.5")
    printed = run("diff", first, saved("other", near=1, new=1), code=1)
    for words in ("float32[2] and int32[]", "only in the first", "only in the second"):
        assert words in printed


def test_scalars_shows_a_resumed_run_once_and_keeps_text_as_text(tmp_path):
    for logged in ([0, 1, 2], [1]):
        writer = tf.summary.create_file_writer(tmp_path / "a,b")
        for step in logged:
            writer.write_scalar("=1+1", len(logged) / 10, step)
        writer.close()
    with open(writer.path, "ab") as killed:
        killed.write(b"\x10\0\0")
    assert [row[:4] for row in rows_of(run("scalars", tmp_path))] == [
        ["run", "tag", "step", "value"],
        ["a,b", "'=1+1", "0", "0.3"],
        ["a,b", "'=1+1", "1", "0.1"],
    ]
    assert "typo" in run("scalars", tmp_path, "--tag", "typo", code=2)


def test_train_on_idx_learns_logs_and_resumes(tmp_path):
    write_striped_images(tmp_path)
    layers = keras.layers
    stack = [
        keras.Input((8, 8, 1)),
        layers.Flatten(),
        layers.Dropout(0.1),
        layers.Dense(8, "softmax"),
    ]
    keras.Sequential(stack).save(tmp_path / "new")

    def train(folder, epochs, code=0, loss=("--loss", "sparse_categorical_crossentropy")):
        data = [
            tmp_path / "train-images-idx3-ubyte",
            "--label",
            tmp_path / "train-labels-idx1-ubyte",
        ]
        options = ["--divide-by", 255, "--validation-split", 0.1, "--seed", 1, "--json", *loss]
        options += ["--metrics", "accuracy", "--learning-rate", 0.01] if loss else []
        return run(
            "train",
            tmp_path / "new",
            *data,
            "--run",
            tmp_path / folder,
            "--epochs",
            epochs,
            *options,
            code=code,
        )

    assert "--loss" in train("whole", 2, code=2, loss=())
    assert json.loads(train("whole", 2))["epochs"][-1]["val_accuracy"] > 0.95
    train("parts", 1)
    assert [row["epoch"] for row in json.loads(train("parts", 2))["epochs"]] == [2]
    run("diff", *(tmp_path / folder / "model.safetensors" for folder in ("whole", "parts")))
    assert "differs in --epochs" in train("parts", 1, code=2)
    assert "differs in --loss" in train("parts", 3, code=2, loss=("--loss", "poisson"))
    assert steps(tmp_path / "parts" / "validation", "epoch_accuracy") == [0, 1]


@pytest.mark.parametrize("name", ["data.csv", "data.npz"])
def test_train_with_the_saved_step(name, tmp_path):
    (tmp_path / "data.csv").write_text("a,y,b\n1,1,0\n")
    np.savez(tmp_path / "data.npz", x=[[1, 0]], y=[1.0])
    run("train", MODEL, tmp_path / name, "--label", "y", "--run", tmp_path, "-o", tmp_path / "out")
    weights = keras.models.load_model(tmp_path / "out").get_weights()
    assert [weight.tolist() for weight in weights] == [[[0], [3]], [-1]]
