"""Files pass between Tideflow and real Keras, 3 and 2."""

import contextlib
import logging
import warnings

import numpy as np
import pytest
from model_zoo import TOKENS, ZOO, dense, randomized, stack, subclassed
from reference import as_numpy, assert_same, tensorflow
from support import floats

import tideflow

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import keras as keras3
    import tf_keras as keras2

ours = tideflow.keras
from_either = pytest.mark.parametrize("writer", [keras3, keras2], ids=["keras3", "keras2"])
in_either_file = pytest.mark.parametrize("ending", [".keras", ".h5"])
despite_masks = pytest.mark.filterwarnings("ignore:.*may predict differently")


@contextlib.contextmanager
def quietly():
    """Keras advises against its legacy format, and the like."""
    logging.disable(logging.WARNING)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
    logging.disable(logging.NOTSET)


def outputs(model, x):
    if isinstance(model, ours.Model):
        return as_numpy(model(tideflow.nest.map_structure(tideflow.constant, x), training=False))
    with quietly():
        return as_numpy(
            model(tensorflow.nest.map_structure(tensorflow.constant, x), training=False)
        )


def assert_predicts(model, x, expected):
    assert_same(outputs(model, x), expected, 1e-5)


def passing_masks(model):
    """Keras 3.16 hands a sequence's mask on only with this. All other versions always do."""
    for layer in model.layers:
        if isinstance(layer, (keras3.layers.RNN, keras3.layers.Bidirectional)):
            layer.supports_masking = True
    return model


@from_either
@despite_masks
@pytest.mark.parametrize("name", ZOO)
def test_models_of_keras_predict_the_same(name, writer, tmp_path):
    files = ["model.keras", "model.h5"]
    weights_files = ["model.weights.h5", *(["weights.h5"] if writer is keras2 else [])]
    if (name, writer) == ("layer_in_two_models", keras2):  # It loses a layer in the other format.
        files, weights_files = files[1:], weights_files[1:]
    with quietly():
        model, x = ZOO[name](writer)
        expected = outputs(randomized(model), x)
        for file in files:
            model.save(tmp_path / file)
        for file in weights_files:
            model.save_weights(str(tmp_path / file))
    for file in files:
        assert_predicts(ours.models.load_model(tmp_path / file), x, expected)
    expected = outputs(passing_masks(model), x)
    for file in files + weights_files:
        twin, _ = ZOO[name](ours)
        twin.load_weights(tmp_path / file)
        assert_predicts(twin, x, expected)


@despite_masks
@pytest.mark.parametrize("name", ZOO)
def test_keras_opens_our_files(name, tmp_path):
    model, x = ZOO[name](ours)
    expected = outputs(randomized(model), x)
    # Keras cannot open its own archive of that model either.
    for file in ["model.h5", *(["model.keras"] if name != "layer_in_two_models" else [])]:
        model.save(tmp_path / file)
        with quietly():
            assert_predicts(passing_masks(keras3.models.load_model(tmp_path / file)), x, expected)
    for file, reader in (("model.weights.h5", keras3), ("weights.h5", keras2)):
        model.save_weights(tmp_path / file)
        with quietly():
            twin, _ = ZOO[name](reader)
            twin.load_weights(str(tmp_path / file))
        assert_predicts(passing_masks(twin), x, expected)


def test_a_model_that_was_trained_without_masks_stays_so(tmp_path):
    with quietly():
        model, x = ZOO["bidirectional_lstm"](keras3)
    expected = outputs(randomized(model), x)
    model.save(tmp_path / "theirs.keras")
    ours.models.load_model(tmp_path / "theirs.keras").save(tmp_path / "ours.keras")
    assert_predicts(ours.models.load_model(tmp_path / "ours.keras"), x, expected)
    with quietly():
        assert_predicts(keras3.models.load_model(tmp_path / "ours.keras"), x, expected)


def test_weights_that_were_trained_without_masks_warn(tmp_path):
    with quietly():
        ZOO["bidirectional_lstm"](keras3)[0].save(tmp_path / "theirs.keras")
    with pytest.warns(UserWarning, match="drops_mask=True"):
        ZOO["bidirectional_lstm"](ours)[0].load_weights(tmp_path / "theirs.keras")


def test_a_mask_that_attention_takes_in_keras_3_warns(tmp_path):
    def saved_by(keras):
        layers, tokens = keras.layers, keras.Input((5,), dtype="int32")
        x = layers.Embedding(9, 4, mask_zero=True)(tokens)
        x = layers.Add()([x, layers.MultiHeadAttention(2, 2, name="attend")(x, x)])
        model = randomized(keras.Model(tokens, layers.GlobalAveragePooling1D()(x)))
        model.save(tmp_path / "model.h5")
        return outputs(model, TOKENS)

    with quietly():
        expected = saved_by(keras2)
    assert_predicts(ours.models.load_model(tmp_path / "model.h5"), TOKENS, expected)
    with quietly():
        saved_by(keras3)
    with pytest.warns(UserWarning, match='inputs of "attend"'):
        ours.models.load_model(tmp_path / "model.h5")
    with pytest.warns(UserWarning, match='inputs of "attend"'):
        saved_by(ours)


def fine_tuned(keras):
    """A frozen base whose last layer is thawed. All kernels have one shape."""
    x, layers = keras.Input((4,)), keras.layers
    base = keras.Model(x, layers.Dense(4)(layers.Dense(4, "tanh")(x)))
    base.trainable = False
    base.layers[-1].trainable = True
    return stack(keras, floats(3, 4), base, layers.Dense(2))


@pytest.mark.parametrize(
    ("writer", "reader"),
    [(keras3, ours), (keras2, ours), (ours, ours), (ours, keras3)],
    ids=["from_keras3", "from_keras2", "own", "to_keras3"],
)
def test_a_legacy_file_of_a_partly_thawed_base(writer, reader, tmp_path):
    with quietly():
        model, x = fine_tuned(writer)
        expected = outputs(randomized(model), x)
        model.save(tmp_path / "model.h5")
        twin, _ = fine_tuned(reader)
        twin.load_weights(tmp_path / "model.h5")
        for loaded in (twin, reader.models.load_model(tmp_path / "model.h5")):
            assert_predicts(loaded, x, expected)


X, Y = floats(8, 3), floats(8, 2, seed=1)
OPTIMIZERS = {
    "sgd": lambda o: o.SGD(0.1),
    "momentum": lambda o: o.SGD(o.schedules.ExponentialDecay(0.1, 2, 0.5), momentum=0.9),
    "adam": lambda o: o.Adam(0.1, amsgrad=True, clipnorm=1.0),
    "adamw": lambda o: o.AdamW(0.1, weight_decay=0.1),
    "rmsprop": lambda o: o.RMSprop(0.01, momentum=0.5, centered=True),
    "adagrad": lambda o: o.Adagrad(0.1),
    "adadelta": lambda o: o.Adadelta(1.0),
    "adamax": lambda o: o.Adamax(0.1),
    "nadam": lambda o: o.Nadam(0.1),
}


def in_training(keras, optimizer):
    model, _ = stack(keras, X, keras.layers.Dense(3, "tanh"), keras.layers.Dense(2))
    metrics = ["mae", keras.metrics.RootMeanSquaredError(name="root")]
    randomized(model).compile(optimizer, keras.losses.Huber(0.5), metrics=metrics)
    train(model)
    return model


def train(model):
    model.run_eagerly = True  # Tracing would take Keras longer than these steps.
    for _ in range(2):
        model.reset_metrics()
        logs = model.train_on_batch(X, Y, return_dict=True)
    return as_numpy([{name: float(value) for name, value in logs.items()}, model.get_weights()])


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(
    ("writer", "reader", "ending"),
    [
        pytest.param(keras3, ours, ".keras", id="from-keras3"),
        pytest.param(keras2, ours, ".keras", id="from-keras2"),
        pytest.param(keras2, ours, ".h5", id="from-keras2-h5"),
        pytest.param(ours, keras3, ".keras", id="to-keras3"),
    ],
)
def test_training_goes_on_where_it_stopped(optimizer, writer, reader, ending, tmp_path):
    path = tmp_path / f"model{ending}"
    with quietly():
        model = in_training(writer, OPTIMIZERS[optimizer](writer.optimizers))
        model.save(path)
        expected = train(model)
    assert_same(train(reader.models.load_model(path)), expected, 1e-4)


def test_keras_can_train_our_legacy_file(tmp_path):
    model = in_training(ours, ours.optimizers.SGD(0.1))
    model.save(tmp_path / "model.h5")
    with quietly():
        _, weights = train(keras3.models.load_model(tmp_path / "model.h5"))
    assert_same(weights, train(model)[1], 1e-4)


@pytest.mark.parametrize("name", ["Adam", "SGD"])
def test_the_oldest_optimizers_go_on(name, tmp_path):
    with quietly():
        model = in_training(keras2, getattr(keras2.optimizers.legacy, name)(0.1, decay=0.5))
        model.save(tmp_path / "model.h5")
    assert_same(train(ours.models.load_model(tmp_path / "model.h5")), train(model), 1e-4)


@pytest.mark.parametrize(
    ("writer", "reader", "ending"),
    [
        (keras3, ours, ".keras"),
        (keras2, ours, ".keras"),
        (keras2, ours, ".h5"),
        (ours, keras3, ".keras"),
    ],
)
def test_each_output_keeps_its_loss_and_metrics(writer, reader, ending, tmp_path):
    model, x = ZOO["named_inputs_and_outputs"](writer)
    y = {"kind": np.array([0, 2, 1]), "age": floats(3, 1)}
    randomized(model).compile(
        "adam",
        {
            "kind": writer.losses.SparseCategoricalCrossentropy(from_logits=True),
            "age": writer.losses.mean_squared_error,
        },
        loss_weights={"kind": 2.0, "age": 0.5},
        metrics={"kind": ["accuracy"], "age": ["mae"]},
        run_eagerly=True,
    )
    with quietly():
        expected = model.test_on_batch(x, y, return_dict=True)
        model.save(tmp_path / f"model{ending}")
        loaded = reader.models.load_model(tmp_path / f"model{ending}")
    logs = loaded.test_on_batch(x, y, return_dict=True)
    assert {name: float(value) for name, value in logs.items()} == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize(("writer", "reader"), [(keras3, ours), (keras2, ours), (ours, keras3)])
def test_subclasses_exchange_weights_and_whole_models(writer, reader, tmp_path):
    x, classes = floats(3, 5), subclassed(reader)
    model, twin = subclassed(writer)["Net"](), classes["Net"]()
    outputs(model, x), outputs(twin, x)
    expected = outputs(randomized(model), x)
    with quietly():
        model.save_weights(str(tmp_path / "net.weights.h5"))
        model.save(tmp_path / "net.keras")
        if writer is keras2:
            model.save_weights(str(tmp_path / "legacy.h5"))
            twin.load_weights(tmp_path / "legacy.h5")
            assert_predicts(twin, x, expected)
            twin.set_weights([value * 0 for value in twin.get_weights()])
    twin.load_weights(tmp_path / "net.weights.h5")
    assert_predicts(twin, x, expected)
    loaded = reader.models.load_model(tmp_path / "net.keras", classes)
    assert type(loaded) is classes["Net"]
    assert_predicts(loaded, x, expected)


@from_either
@in_either_file
def test_an_unknown_layer_is_named(writer, ending, tmp_path):
    path = tmp_path / f"model{ending}"
    with quietly():
        model, x = stack(writer, floats(3, 5), subclassed(writer)["Block"](2))
        randomized(model).save(path)
    with pytest.raises(ValueError, match=rf"model\{ending}.*Block.*custom_objects"):
        ours.models.load_model(path)
    assert_predicts(ours.models.load_model(path, subclassed(ours)), x, outputs(model, x))


@from_either
@in_either_file
def test_stored_code_is_never_run(writer, ending, tmp_path):
    def make(keras, function):
        middle = keras.layers.Lambda(function, (5,), name="sneaky")
        return stack(keras, floats(3, 5), middle, keras.layers.Dense(2))

    path, trace = tmp_path / f"model{ending}", tmp_path / "trace"
    with quietly():
        model, x = make(writer, eval(f"lambda x: open({str(trace)!r}, 'w').close() or x * 2"))
        expected = outputs(model, x)
        model.save(path)
    trace.unlink()
    for safe_mode in (True, False):
        with pytest.raises(ValueError, match=r"Lambda.*sneaky.*never run.*load_weights"):
            ours.models.load_model(path, safe_mode=safe_mode)
    twin, _ = make(ours, lambda x: x * 2)
    twin.load_weights(path)
    assert_predicts(twin, x, expected)
    assert not trace.exists()


@pytest.mark.parametrize(("writer", "reader"), [(keras3, ours), (keras2, ours), (ours, keras3)])
def test_what_was_adapted_comes_along(writer, reader, tmp_path):
    layers = writer.layers
    x = [np.array([["the cat sat"], ["a dog, a café"], ["cat"]], object), TOKENS, floats(3, 2) + 4]
    steps = [
        layers.TextVectorization(output_mode="tf_idf", ngrams=2),
        layers.IntegerLookup(output_mode="multi_hot"),
        layers.Normalization(),
    ]
    inputs = [writer.Input((1,), dtype="string"), writer.Input((5,), dtype="int32")]
    inputs.append(writer.Input((2,)))
    with quietly():
        for step, values in zip(steps, x, strict=True):
            step.adapt(values)
        ends = [layers.Dense(2)(step(each)) for step, each in zip(steps, inputs, strict=True)]
        model = writer.Model(inputs, ends)
        model.save(tmp_path / "model.keras")
    assert_predicts(reader.models.load_model(tmp_path / "model.keras"), x, outputs(model, x))


@pytest.mark.parametrize(("writer", "reader"), [(keras3, ours), (ours, keras3)])
def test_ops_between_layers(writer, reader, tmp_path):
    ops, x = writer.ops, writer.Input((None, 4))
    y = writer.layers.Dense(4)(x)
    ends = [
        ops.max(ops.concatenate([y, x], axis=-1), axis=1),
        ops.expand_dims(ops.sum(y, -1), 1),
        ops.matmul(ops.softmax(y), ops.transpose(x, (0, 2, 1))),
        ops.clip(ops.split(y, 2, -1)[1], 0, 0.5),
        ops.cast(y > 0, "float32"),
    ]
    model, values = writer.Model(x, ends), floats(3, 6, 4)
    model.save(tmp_path / "model.keras")
    loaded = reader.models.load_model(tmp_path / "model.keras")
    assert_predicts(loaded, values, outputs(model, values))


def test_the_functions_of_keras_2_keep_their_meaning(tmp_path):
    x = keras2.Input((6, 4))
    y = keras2.layers.Dense(4, "hard_sigmoid")(x)
    y = tensorflow.reduce_mean(tensorflow.concat([y, tensorflow.nn.gelu(x)], -1), axis=1)
    model, values = keras2.Model(x, tensorflow.math.l2_normalize(y, -1)), floats(3, 6, 4)
    with quietly():
        model.save(tmp_path / "model.h5")
    assert_predicts(ours.models.load_model(tmp_path / "model.h5"), values, outputs(model, values))


def test_shards_and_folders(tmp_path):
    model, x = dense(keras3)
    expected = outputs(randomized(model), x)
    model.save_weights(tmp_path / "model.weights.json", max_shard_size=300 / 2**30)
    assert len(list(tmp_path.glob("*.weights.h5"))) > 1
    model.save(tmp_path / "folder", zipped=False)
    twin, _ = dense(ours)
    twin.load_weights(tmp_path / "model.weights.json")
    assert_predicts(twin, x, expected)
    assert_predicts(ours.models.load_model(tmp_path / "folder"), x, expected)
