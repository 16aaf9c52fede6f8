"""`tideflow inspect`, `convert` and `diff`, on files that Keras, TensorFlow and ONNX wrote."""

import json
import warnings

import numpy as np
import onnx
import pytest
from onnx_runs import open_session, run_session
from reference import tensorflow
from support import assert_close, floats

import tideflow as tf

keras = tensorflow.keras
X = floats(2, 5, 3)
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def command(capfd, monkeypatch, tmp_path):
    """Runs in the test's folder, and returns the JSON that is printed, or the error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        capfd.readouterr()
        returned = tf._core.saved_model.run_command([*map(str, arguments), "--json"])
        printed = capfd.readouterr()
        assert returned == code, printed
        return json.loads(printed.out) if code < 2 else printed.err

    return run


def tagger(keras):
    layers = keras.layers
    stack = [layers.Conv1D(4, 2), layers.BatchNormalization(), layers.ReLU(), layers.GRU(3)]
    return keras.Sequential([keras.Input((None, 3), name="frames"), *stack, layers.Dense(2)])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder with one model in each of TensorFlow's formats, and what that predicts."""
    folder, model = tmp_path_factory.mktemp("saved"), tagger(keras)
    model.compile("adam", "mse")
    model.set_weights([np.abs(floats(*w.shape, seed=i)) / 3 for i, w in enumerate(model.weights)])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.save(folder / "m.keras")
        model.save(folder / "m.h5")
        model.save_weights(folder / "m.weights.h5")
    tensorflow.train.Checkpoint(model).write(str(folder / "ckpt"))
    np.savez(folder / "m.npz", *model.get_weights())
    return folder, model(X).numpy()


@pytest.mark.parametrize(
    ("name", "kind", "format", "key"),
    [
        ("m.keras", "model", "Keras", "layers/dense/vars/0"),
        ("m.weights.h5", "weights", "Keras", "layers/dense/vars/0"),
        ("m.h5", "model", "legacy Keras", "/kernel"),
        ("m.npz", "weights", "NumPy", "arr_9"),
        ("ckpt.index", "checkpoint", "TensorFlow", "kernel/.ATTRIBUTES/VARIABLE_VALUE"),
    ],
)
def test_inspect_and_diff(command, saved, tmp_path, name, kind, format, key):
    folder, _ = saved
    found = command("inspect", folder / name)
    assert (found["kind"], found["format"]) == (kind, format)
    [kernel] = [tensor for tensor in found["tensors"] if tensor["shape"] == [3, 2]]
    assert kernel["key"].endswith(key)
    if kind == "model":
        assert (found["parameters"], found["optimizer"]) == (133, "Adam")
        assert (found["inputs"], found["layers"][3]["class"]) == ("float32[?, ?, 3]", "GRU")
    assert command("diff", folder / "m.h5", folder / name)["differences"] == []

    other = tf.keras.models.load_model(folder / "m.keras")
    other.layers[-1].bias.assign_add([0, 0.5])
    other.save("other.safetensors")
    [difference] = command("diff", folder / name, "other.safetensors", code=1)["differences"]
    assert (difference["key"], difference["largest"]) == ("layers/4/bias", pytest.approx(0.5))

    cut = tmp_path / f"cut-{name}"
    cut.write_bytes((folder / name).read_bytes()[:-9])
    assert cut.name in command("inspect", cut, code=2)
    assert cut.name in command("convert", cut, "never.npz", code=2)
    assert not (tmp_path / "never.npz").exists()


def test_a_model_goes_through_every_format_that_holds_one(command, saved):
    folder, expected = saved
    source = folder / "m.h5"
    for target in ("a.keras", "b.safetensors", "c.h5", "d.safetensors", "e.keras", "f.onnx"):
        command("convert", source, target)
        source = target
    for name in ("c.h5", "e.keras"):
        assert_close(keras.models.load_model(name, compile=False)(X).numpy(), expected)
    assert command("inspect", "e.keras")["optimizer"] == "Adam"
    assert_close(run_session(open_session("f.onnx"), X), [expected])
    found = command("inspect", "f.onnx")
    assert found["inputs"] == [{"input": "frames", "dtype": "float32", "shape": [None, None, 3]}]
    assert {"op": "Loop", "nodes": 1} in found["ops"]
    assert command("diff", "f.onnx", folder / "m.keras") == {"tensors": 11, "differences": []}
    command("convert", "e.keras", "bare.keras", "--no-compile")
    assert not command("inspect", "bare.keras")["compiled"]


def test_weights_go_through_every_format_without_their_model(command, saved):
    folder, expected = saved
    source = folder / "m.keras"
    for target in ("a.npz", "b.safetensors", "c.weights.h5"):
        command("convert", source, target)
        ours = tagger(tf.keras)
        ours.load_weights(source := target)
        assert_close(ours(X), expected)
    theirs = tagger(keras)
    theirs.load_weights("c.weights.h5")
    assert_close(theirs(X).numpy(), expected)
    command("convert", folder / "m.keras", "d.safetensors", "--weights-only")
    assert command("diff", "d.safetensors", "a.npz")["differences"] == []

    command("convert", folder / "ckpt", "e.safetensors")
    for key, _ in tf.train.list_variables("e.safetensors"):
        assert_close(
            tf.train.load_variable("e.safetensors", key),
            tensorflow.train.load_variable(str(folder / "ckpt"), key),
        )
    assert command("diff", folder / "ckpt", "e.safetensors")["differences"] == []


@pytest.mark.parametrize("source", ["ckpt", "m.npz", "m.weights.h5", "m.onnx"])
def test_weights_join_a_model(command, saved, source):
    folder, expected = saved
    command("convert", folder / "m.keras", folder / "m.onnx")
    tagger(tf.keras).save("blank.keras")
    assert "--model" in command("convert", folder / source, "whole.keras", code=2)
    command("convert", folder / source, "whole.keras", "--model", "blank.keras")
    assert_close(keras.models.load_model("whole.keras")(X).numpy(), expected)


@pytest.mark.parametrize("writer", [tensorflow, tf], ids=["tensorflow", "tideflow"])
def test_a_training_checkpoint_joins_a_model(command, saved, writer):
    model = writer.keras.models.load_model(saved[0] / "m.keras", compile=False)
    model.compile("adam", "mse")
    model.optimizer.build(model.trainable_weights)
    parts = {"model": model, "optimizer": model.optimizer, "step": writer.Variable(3)}
    path = writer.train.Checkpoint(**parts).save("ckpt")
    tagger(tf.keras).save("blank.keras")
    command("convert", path, "whole.keras", "--model", "blank.keras")
    assert_close(keras.models.load_model("whole.keras")(X).numpy(), saved[1])


def test_a_keras_model_is_trained_for_keras(command, saved):
    folder, before = saved
    np.savez("data.npz", x=X, y=before + 1)
    command("train", folder / "m.keras", "data.npz", "--run", "run", "-o", "trained.keras")
    trained = keras.models.load_model("trained.keras")
    original = keras.models.load_model(folder / "m.keras", compile=False)
    original.compile("adam", "mse")
    original.train_on_batch(X, before + 1)
    assert_close(trained(X).numpy(), original(X).numpy(), 1e-3)
    assert int(trained.optimizer.iterations) == 1
    assert_close(command("predict", "trained.keras", "data.npz")["output"], trained(X).numpy())


def test_what_cannot_be_converted_is_refused_and_no_file_changes(command, tmp_path):
    class Odd(keras.layers.Dense):
        pass

    keras.Sequential([keras.Input((2,)), Odd(1)]).save("odd.keras")
    before = (tmp_path / "odd.keras").read_bytes()
    assert '"Odd"' in command("inspect", "odd.keras")["not_loadable"]
    assert '"Odd"' in command("convert", "odd.keras", "odd.onnx", code=2)
    assert "is the source" in command("convert", "odd.keras", "./odd.keras", code=2)
    assert ".weights.h5" in command("convert", "odd.keras", "odd.pb", code=2)
    assert "only weights" in command("convert", "odd.keras", "o.onnx", "--weights-only", code=2)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"odd.keras": before}
    (tmp_path / "notes.txt").write_text("some other file")
    assert "or no checkpoint, Keras file" in command("inspect", "notes.txt", code=2)
    command("convert", "odd.keras", "odd.npz")
    assert np.load("odd.npz")["layers/odd/vars/0"].shape == (2, 1)


def test_the_weights_of_another_programs_onnx_file(command):
    types = onnx.TensorProto
    listed = {
        "floats": (types.FLOAT, [0.5, -1]),
        "halves": (types.FLOAT16, [1.5, -2]),
        "doubles": (types.DOUBLE, [1e-300, 2]),
        "bytes": (types.INT8, [-3, 4]),
        "longs": (types.INT64, [-(2**40), 1]),
        "bools": (types.BOOL, [True, False]),
    }
    tensors = [onnx.helper.make_tensor(name, t, [2], v) for name, (t, v) in listed.items()]
    model = onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], tensors))
    onnx.save(model, "other.onnx")
    assert command("inspect", "other.onnx")["tensors"][1]["dtype"] == "float16"
    command("convert", "other.onnx", "other.npz")
    assert {name: list(x) for name, x in np.load("other.npz").items()} == {
        name: values for name, (_, values) in listed.items()
    }
    model.graph.initializer.append(onnx.numpy_helper.from_array(floats(4), "large"))
    onnx.save(model, "split.onnx", save_as_external_data=True, size_threshold=0)
    assert '"large" cannot be read' in command("convert", "split.onnx", "split.npz", code=2)
