"""Keras's files and plain ones, where no Keras is needed to judge."""

import json
import warnings
import zipfile

import h5py
import numpy as np
import pytest
import safetensors.numpy
from model_zoo import TOKENS, ZOO, dense, randomized, stack, subclassed
from support import assert_close, floats

import tideflow as tf
from tideflow import keras
from tideflow.keras import layers
from tideflow.keras.models import load_model

X, Y = floats(8, 5), floats(8, 2, seed=1)
in_either_file = pytest.mark.parametrize("ending", [".keras", ".h5"])


def two_layers(last=2, names=("body", "head")):
    parts = layers.Dense(4, "tanh", name=names[0]), layers.Dense(last, name=names[1])
    return stack(keras, X, *parts)[0]


def assert_weights(model, expected):
    assert_close(model.get_weights(), expected, 0)


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)


@in_either_file
@pytest.mark.filterwarnings("ignore:.*may predict differently")
@pytest.mark.parametrize("name", ZOO)
def test_a_model_comes_back_with_its_layers(name, ending, tmp_path):
    model, x = ZOO[name](keras)
    randomized(model).save(tmp_path / f"model{ending}")
    loaded = load_model(tmp_path / f"model{ending}")
    assert [type(layer) for layer in loaded.layers] == [type(layer) for layer in model.layers]
    assert len(loaded.trainable_weights) == len(model.trainable_weights)
    assert_weights(loaded, model.get_weights())
    assert_close(*(tf.nest.flatten(each(x, training=False)) for each in (loaded, model)))


@in_either_file
def test_a_mask_that_keras_would_lose_warns_the_writer(ending, tmp_path):
    model, _ = ZOO["bidirectional_lstm"](keras)
    with pytest.warns(UserWarning, match='"bidirectional_1" masks.*3.16.*after "bidirectional"'):
        model.save(tmp_path / f"model{ending}")
    model.load_weights(tmp_path / f"model{ending}")
    load_model(tmp_path / f"model{ending}")


@pytest.mark.parametrize(
    ("mask_zero", "drops_mask", "last"),
    [
        (False, False, lambda: layers.GRU(2)),
        (True, True, lambda: layers.GRU(2)),
        (True, False, lambda: layers.TimeDistributed(layers.Dense(2))),
    ],
)
def test_masks_that_keras_treats_alike_do_not_warn(mask_zero, drops_mask, last, tmp_path):
    first = layers.LSTM(3, return_sequences=True, drops_mask=drops_mask)
    model, _ = stack(keras, TOKENS, layers.Embedding(9, 4, mask_zero=mask_zero), first, last())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.save(tmp_path / "model.keras")
    assert not caught


def test_legacy_weights_of_layers_that_are_frozen_otherwise_are_refused(tmp_path):
    def nested():
        inner, _ = stack(keras, X, layers.BatchNormalization(), layers.BatchNormalization())
        return stack(keras, X, inner)[0]

    model, other = randomized(nested()), nested()
    model.save_weights(tmp_path / "weights.h5")
    other.layers[0].trainable = False
    before = other.get_weights()
    with pytest.raises(ValueError, match=r"another order.*freeze"):
        other.load_weights(tmp_path / "weights.h5")
    assert_weights(other, before)


def quartic(y_true, y_pred):
    return tf.reduce_mean((y_true - y_pred) ** 4, axis=-1)


@in_either_file
@pytest.mark.parametrize("has_classes", [False, True])
def test_custom_classes_load_with_or_without_their_code(has_classes, ending, tmp_path):
    classes = subclassed(keras)
    model = classes["Net"](3)
    model.compile(keras.optimizers.Adam(0.01), quartic, metrics=["mae"])
    model.fit(X, Y, verbose=0)
    model.save(tmp_path / f"net{ending}")
    given = {**classes, "quartic": quartic} if has_classes else None
    loaded = load_model(tmp_path / f"net{ending}", given)
    assert isinstance(loaded, classes["Net"]) == has_classes
    assert_close(loaded.train_on_batch(X, Y)[0], model.train_on_batch(X, Y)[0])
    assert_close(loaded.predict(X[:3], verbose=0), model.predict(X[:3], verbose=0))


class Heavy(keras.optimizers.Optimizer):
    def build(self, variables):
        super().build(variables)
        self.speeds = [self.add_variable_from_reference(variable) for variable in variables]

    def update_step(self, gradient, variable, learning_rate):
        speed = self.speeds[self._get_variable_index(variable)]
        variable.assign_sub(learning_rate * speed.assign(0.9 * speed + gradient))


@in_either_file
def test_an_optimizer_of_your_own_keeps_its_state(ending, tmp_path):
    model = two_layers()
    model.compile(Heavy(0.1), "mse")
    model.train_on_batch(X, Y)
    model.save(tmp_path / f"model{ending}")
    loaded = load_model(tmp_path / f"model{ending}", {"Heavy": Heavy})
    for each in (model, loaded):
        each.train_on_batch(X, Y)
    assert_weights(loaded, model.get_weights())


@in_either_file
def test_a_lambda_of_ours_is_saved_as_its_graph(ending, tmp_path):
    model, _ = stack(keras, X, layers.Dense(2), layers.Lambda(lambda x: tf.sin(x) * 3))
    model.save(tmp_path / f"model{ending}")
    assert_close(load_model(tmp_path / f"model{ending}")(X), model(X))


@in_either_file
def test_the_optimizer_can_be_left_out(ending, tmp_path):
    model = two_layers()
    model.compile("adam", "mse")
    model.fit(X, Y, verbose=0)
    model.save(tmp_path / f"whole{ending}")
    model.save(tmp_path / f"bare{ending}", include_optimizer=False)
    assert load_model(tmp_path / f"whole{ending}").optimizer.iterations == 1
    assert not load_model(tmp_path / f"whole{ending}", compile=False).compiled
    assert not load_model(tmp_path / f"bare{ending}").compiled


def test_save_format_must_agree_with_the_name(tmp_path):
    keras.models.save_model(two_layers(), tmp_path / "model.h5", save_format="h5")
    with pytest.raises(ValueError, match="save_format"):
        two_layers().save(tmp_path / "model", save_format="tf")
    assert [path.name for path in tmp_path.iterdir()] == ["model.h5"]


def test_model_checkpoint_writes_them(tmp_path):
    model = two_layers()
    model.compile("sgd", "mse")
    savers = [
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", "loss", save_best_only=True),
        keras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.weights.h5", save_weights_only=True),
    ]
    model.fit(X, Y, epochs=2, verbose=0, callbacks=savers)
    twin = two_layers()
    twin.load_weights(tmp_path / "2.weights.h5")
    for loaded in (twin, load_model(tmp_path / "best.keras")):
        assert_weights(loaded, model.get_weights())


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_damage_is_named_or_harmless(name, tmp_path):
    path, model = tmp_path / name, randomized(two_layers())
    model.save(path)
    whole = path.read_bytes()
    for size in (0, 5, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(tf.errors.DataLossError, match=name):
            load_model(path)
    twin = two_layers()
    before = twin.get_weights()
    place = whole.index(model.get_weights()[-2].tobytes())
    path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
    with pytest.raises(tf.errors.DataLossError, match=name):
        twin.load_weights(path)
    assert_weights(twin, before)


def test_a_damaged_heap_of_texts_is_named(tmp_path):
    path = tmp_path / "model.weights.h5"
    with h5py.File(path, "w") as file:
        file.attrs["backend"] = "tensorflow"
    whole = bytearray(path.read_bytes())
    whole[whole.index(b"tensorflow") - 4] = 0x7F  # In the text's size.
    path.write_bytes(whole)
    with pytest.raises(tf.errors.DataLossError, match=r"model\.weights\.h5.*damaged"):
        two_layers().load_weights(path)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b'"Dense"', b'"Sparse"', "Sparse"),
        (b'"use_bias"', b'"use_magic"', "use_magic"),
        (b'"units":4', b'"units":6', r"float32\[5, 6\].*float32\[5, 4\]"),
        (b'"tanh"', b'"system"', "system"),
        (b'"layers"', b'"lawyers"', "layers"),
        (b"}}", b"}", "damaged"),
    ],
)
def test_what_is_wrong_with_a_config_is_named(old, new, words, tmp_path):
    two_layers().save(tmp_path / "model.keras")
    rewrite(tmp_path / "model.keras", "config.json", lambda text: text.replace(old, new))
    with pytest.raises(tf.errors.OpError, match=rf"(?s)model\.keras.*{words}"):
        load_model(tmp_path / "model.keras")


def test_a_config_cannot_name_a_function_to_import(tmp_path):
    function = {"module": "os", "class_name": "function", "config": "mkdir"}
    arguments = {"function": function, "arguments": {"path": str(tmp_path / "made")}}

    def with_lambda(text):
        config = json.loads(text)
        entry = {"module": "keras.layers", "class_name": "Lambda", "config": arguments}
        config["config"]["layers"].append(entry)
        return json.dumps(config)

    two_layers().save(tmp_path / "model.keras")
    rewrite(tmp_path / "model.keras", "config.json", with_lambda)
    with pytest.raises(TypeError, match=r"mkdir.*unknown"):
        load_model(tmp_path / "model.keras", safe_mode=False)


def test_a_file_cannot_lead_to_another(tmp_path):
    model = two_layers()
    for name in ("a", "b"):
        model.save_weights(tmp_path / f"{name}.weights.h5")
    with h5py.File(tmp_path / "a.weights.h5", "r+") as file:
        key = "layers/dense/vars/0"
        del file[key]
        file[key] = h5py.ExternalLink(tmp_path / "b.weights.h5", key)
    with pytest.raises(tf.errors.DataLossError, match="another file"):
        model.load_weights(tmp_path / "a.weights.h5")


def test_weights_alone_are_no_model(tmp_path):
    two_layers().save_weights(tmp_path / "model.weights.h5")
    with pytest.raises(ValueError, match=r"only weights.*load_weights"):
        load_model(tmp_path / "model.weights.h5")
    with pytest.raises(FileNotFoundError, match=r"absent\.keras"):
        load_model(tmp_path / "absent.keras")
    with pytest.raises(tf.errors.FailedPreconditionError, match="Build or call"):
        keras.Sequential([layers.Dense(4)]).load_weights(tmp_path / "model.weights.h5")


@pytest.mark.parametrize("name", ["model.weights.h5", "weights.h5", "weights.npz"])
def test_weights_that_do_not_fit_change_nothing_unless_they_are_skipped(name, tmp_path):
    model, other = randomized(two_layers()), two_layers(last=3)
    model.save_weights(tmp_path / name)
    before = other.get_weights()
    with pytest.raises(ValueError, match=rf"(?s){name}.*head/kernel.*\[4, 3\].*\[4, 2\]"):
        other.load_weights(tmp_path / name)
    assert_weights(other, before)
    with pytest.warns(UserWarning, match="skipped"):
        other.load_weights(tmp_path / name, skip_mismatch=True)
    assert_weights(other, model.get_weights()[:2] + before[2:])


def test_legacy_weights_by_name(tmp_path):
    model, other = randomized(two_layers()), two_layers(last=3, names=("body", "new_head"))
    model.save_weights(tmp_path / "weights.h5")
    before = other.get_weights()
    other.load_weights(tmp_path / "weights.h5", by_name=True)
    assert_weights(other, model.get_weights()[:2] + before[2:])


@pytest.mark.parametrize(
    "names",
    [
        ["layers/0/kernel", "layers/0/bias", "layers/1/kernel", "layers/1/bias"],
        ["body/kernel:0", "body/bias:0", "head/kernel:0", "head/bias:0"],
        ["net.body.kernel", "net.body.bias", "net.head.kernel", "net.head.bias"],
        [f"layers/{layer}/vars/{i}" for layer in ("dense", "dense_1") for i in (0, 1)],
        ["arr_0", "arr_1", "arr_2", "arr_3"],
    ],
)
def test_plain_arrays(names, tmp_path):
    values = randomized(two_layers()).get_weights()
    arrays = dict(zip(names, values, strict=True))
    safetensors.numpy.save_file(arrays, tmp_path / "plain.safetensors")
    np.savez_compressed(tmp_path / "plain.npz", **{k: v.astype(float) for k, v in arrays.items()})
    for file in ("plain.safetensors", "plain.npz"):
        model = two_layers()
        model.load_weights(tmp_path / file)
        assert_weights(model, values)


def test_plain_arrays_that_are_missing_or_left_over_are_listed(tmp_path):
    model, _ = dense(keras)
    arrays = {key: value.numpy() for key, value in model.state_dict().items()}
    arrays["stray"] = arrays.pop("layers/0/bias")
    np.savez(tmp_path / "plain.npz", **arrays)
    with pytest.raises(ValueError, match=r'(?s)no "layers/0/bias".*no weight for "stray"'):
        model.load_weights(tmp_path / "plain.npz")
