"""Models that load without their code."""

import json
import shutil
import zlib

import numpy as np
import pytest
from logs import numbers
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import FIRST_MODEL, assert_close, floats, run_program

import tideflow as tf
from tideflow import keras
from tideflow.keras import layers

X, Y = floats(24, 5, 3), floats(24, 1, seed=1)
TOKENS = np.array([[1, 2, 0, 0], [3, 4, 5, 0]] * 4)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def reloaded(model, path):
    model.save(path)
    return keras.models.load_model(path)


def bits(model):
    return {key: value.numpy().tobytes() for key, value in model.state_dict().items()}


class Pair(keras.Model):
    """Two models, which share a layer."""

    def __init__(self):
        super().__init__()
        shared = layers.Dense(3, "tanh", kernel_regularizer="l2", kernel_constraint="unit_norm")
        self.encoder = keras.Sequential([shared, layers.Dropout(0.3), layers.GRU(3)])
        self.decoder = keras.Sequential([layers.BatchNormalization(), shared, layers.Dense(1)])

    def call(self, x, training=None):
        code = self.encoder(x)
        self.add_loss(0.1 * tf.reduce_mean(tf.abs(code)))
        return self.decoder(code)


def trained_pair():
    model = Pair()
    schedule = keras.optimizers.schedules.CosineDecay(0.05, 20)
    model.compile(keras.optimizers.Adam(schedule), lambda y, p: (y - p) ** 4, metrics=["mae"])
    model.fit(X, Y, batch_size=8, verbose=0)
    return model


def test_a_subclass_trains_on_in_another_process_bit_for_bit(path, tmp_path):
    model = trained_pair()
    model.save(path)
    np.savez(tmp_path / "data.npz", X, Y)
    run_program(f"""
        import numpy as np, tideflow as tf
        model = tf.keras.models.load_model({str(path)!r})
        model.fit(*np.load({str(tmp_path / "data.npz")!r}).values(), batch_size=8, epochs=2)
        model.save({str(path)!r})
    """)
    model.fit(X, Y, batch_size=8, epochs=2, verbose=0)
    again = keras.models.load_model(path)
    assert bits(again) == bits(model)
    assert again.evaluate(X, Y, verbose=0) == model.evaluate(X, Y, verbose=0)


def test_each_part_is_usable_alone_for_any_batch_and_length(path):
    model = trained_pair()
    again = reloaded(model, path)
    for shape in [(1, 9, 3), (7, 2, 3)]:
        x = floats(*shape)
        assert_close(again.decoder(again.encoder(x)), model(x))
        assert_close(again(x), model(x))
    assert again.encoder.layers[0] is again.decoder.layers[1]
    assert [w.shape for w in again.trainable_weights] == [w.shape for w in model.trainable_weights]
    assert_close(again.losses, model.losses)
    with pytest.raises(ValueError, match=r"float32\[2, 5, 4\].*saved only for"):
        again(floats(2, 5, 4))


def test_a_loaded_model_has_the_same_gradients_and_can_be_compiled_anew(path):
    def train(model):
        tf.random.set_seed(1)
        model.encoder.trainable = False
        model.compile(keras.optimizers.SGD(0.1), "mae")
        model.train_on_batch(X, Y)
        return model.get_weights()

    model = trained_pair()
    again = reloaded(model, path)
    assert_close(train(again), train(model))


def test_the_saved_step_refuses_other_trainable_weights_or_another_schedule(path):
    frozen, rescheduled = reloaded(trained_pair(), path), keras.models.load_model(path)
    frozen.encoder.trainable = False
    rescheduled.optimizer.learning_rate = keras.optimizers.schedules.CosineDecay(0.0, 1)
    for changed in (frozen, rescheduled):
        with pytest.raises(tf.errors.FailedPreconditionError, match="compile"):
            changed.fit(X, Y, verbose=0)


@pytest.mark.parametrize(
    ("loss", "targets"),
    [("sparse_categorical_crossentropy", np.arange(24) % 2), ("mse", floats(24, 2))],
)
def test_a_model_that_was_only_compiled_trains_after_loading(loss, targets, path):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(2, "softmax")])
    model.compile("adam", loss, metrics=["accuracy"])
    again = reloaded(model, path)
    for each in (model, again):
        each.optimizer.learning_rate = 0.5
        each.fit(X[:, 0], targets, sample_weight=np.arange(24), shuffle=False, verbose=0)
    assert_close(again.get_weights(), model.get_weights())
    assert not keras.models.load_model(path, compile=False).compiled
    lines = []
    keras.models.load_model(path).summary(print_fn=lines.append)
    assert "(None, 2)" in "".join(lines)


class Gan(keras.Model):
    def __init__(self):
        super().__init__()
        self.maker = keras.Sequential([keras.Input((2,)), layers.Dense(3)])
        self.critic = keras.Sequential([keras.Input((3,)), layers.Dense(1)])
        self.optimizers = [keras.optimizers.Adam(0.1), keras.optimizers.RMSprop(0.1)]
        self.gap = keras.metrics.Mean(name="gap")

    def train_step(self, real):
        with tf.GradientTape(persistent=True) as tape:
            fake = self.maker(tf.random.normal([tf.shape(real)[0], 2]))
            gap = tf.reduce_mean(self.critic(real) - self.critic(fake))
        for sign, part, optimizer in zip(
            (1, -1), (self.maker, self.critic), self.optimizers, strict=True
        ):
            gradients = [sign * g for g in tape.gradient(gap, part.trainable_weights)]
            optimizer.apply_gradients(zip(gradients, part.trainable_weights, strict=True))
        self.gap.update_state(gap)
        return {"gap": self.gap.result()}


def test_a_train_step_of_ones_own_is_saved(path):
    model = Gan()
    model.compile()
    model.fit(X[:, 0], batch_size=8, verbose=0)
    again = reloaded(model, path)
    histories = [each.fit(X[:, 0], batch_size=8, epochs=2, verbose=0) for each in (model, again)]
    assert histories[0].history == histories[1].history
    assert bits(again) == bits(model)
    with pytest.raises(tf.errors.FailedPreconditionError, match="`call` of this Gan"):
        again(X[:, 0])


def test_masks_and_named_inputs(path):
    words, extra = (
        keras.Input((None,), dtype="int32", name="words"),
        keras.Input((1,), name="extra"),
    )
    states = layers.LSTM(2, return_sequences=True)(layers.Embedding(6, 3, mask_zero=True)(words))
    pooled = layers.GlobalAveragePooling1D(name="pool")(states)
    model = keras.Model([words, extra], {"states": states, "sum": pooled + extra})
    again = reloaded(model, path)
    expected = model.predict([TOKENS, Y[:8]])
    outputs = again({"extra": Y[:8], "words": np.pad(TOKENS, [(0, 0), (0, 2)])})
    assert_close(outputs["sum"], expected["sum"])
    assert_close(again.get_layer("pool")(outputs["states"]) + Y[:8], expected["sum"])
    with pytest.raises(ValueError, match="int32, which cannot hold"):
        again([TOKENS + 0.5, Y[:8]])


def test_a_mask_reaches_a_model_that_was_saved_without_one(path):
    model = keras.Sequential([keras.Input((None, 3)), layers.GRU(2)])
    embedded = layers.Embedding(6, 3, mask_zero=True)(TOKENS)
    assert_close(reloaded(model, path)(embedded), model(embedded))


def test_an_axis_that_is_dropped_for_its_size_stays_fixed(path):
    model = keras.Sequential([layers.IntegerLookup(vocabulary=[1, 2], output_mode="one_hot")])
    expected = model(TOKENS[:, :1])
    assert_close(reloaded(model, path)(TOKENS[:3, :1]), expected[:3])


def test_a_penalty_counts_once_and_only_while_its_weight_is_trained(path):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(2, kernel_regularizer="l2")])
    again, x = reloaded(model, path), keras.Input((3,))
    twice = keras.Model(x, again(x) - again(x))
    twice(X[:, 0])
    assert_close(twice.losses, model.losses)
    again.trainable = False
    assert twice.losses == []


@pytest.mark.parametrize("saved_trainable", [True, False])
def test_freezing_after_loading_decides_the_statistics(saved_trainable, path):
    model = keras.Sequential([keras.Input((3,)), layers.BatchNormalization(), layers.Dropout(0.5)])
    model.trainable = saved_trainable
    again = reloaded(model, path)
    for trainable in (False, True):
        results = []
        for each in (model, again):
            tf.random.set_seed(0)
            each.trainable = trainable
            results.append([each(X[:, 0] + 5, training=True), *each.get_weights()])
        assert_close(*results)


def test_named_outputs_in_any_form(path):
    x = keras.Input((3,), name="x")
    model = keras.Model(x, [layers.Dense(1, name=name)(x) for name in "qp"])
    model.compile("sgd", "mse")
    model.fit({"x": X[:, 0]}, {"p": TOKENS[:, :1].repeat(3, 0), "q": Y}, verbose=0)
    again = reloaded(model, path)
    data = {"x": X[:, 0], "y": [Y, -Y], "sample_weight": [np.arange(24.0)] * 2, "verbose": 0}
    assert again.evaluate(**data) == pytest.approx(model.evaluate(**data))
    again.compile("sgd", {"p": "mae"})
    assert again.evaluate(X[:, 0], {"p": Y}, verbose=0) is not None


def test_further_arguments_and_kept_state(path):
    holder = tf.Module()
    holder.attend, holder.rnn = layers.MultiHeadAttention(1, 2), layers.GRU(2, stateful=True)
    expected = holder.attend(X, X[:, :2]), holder.rnn(X)
    tf.saved_model.save(holder, path)
    again = tf.saved_model.load(path)
    again.rnn.reset_states()
    assert_close([again.attend(X, X[:, :2]), again.rnn(X)], expected)


def test_saving_before_the_first_batch_leaves_the_metrics_right(path):
    def loss(labels, logits):
        flat = tf.cast(tf.reshape(labels, [-1]), tf.int32)
        return tf.nn.sparse_softmax_cross_entropy_with_logits(flat, logits)

    model = keras.Sequential([keras.Input((3,)), layers.Dense(2, kernel_initializer="zeros")])
    model.compile("sgd", loss, metrics=["accuracy"])
    for each in (reloaded(model, path), model):
        assert each.evaluate(X[:, 0], np.arange(24) % 2, verbose=0) == pytest.approx(
            [np.log(2), 0.5]
        )


def test_a_vocabulary_is_saved(path):
    vectorize = layers.TextVectorization(output_mode="tf_idf", ngrams=2)
    vectorize.adapt(["the cat sat", "Ünï dog"])
    model = keras.Sequential([keras.Input((1,), dtype="string"), vectorize, layers.Dense(2)])
    texts = tf.constant([["The CAT!"], ["a dog Ünï dog"]])
    assert_close(reloaded(model, path)(texts), model(texts))


STOCK = {
    "convolution": lambda: [layers.Conv1D(2, 2), layers.MaxPooling1D(), layers.Flatten()],
    "images": lambda: [
        layers.Reshape((5, 3, 1)),
        layers.RandomFlip(),
        layers.Conv2DTranspose(2, 2),
        layers.SeparableConv2D(2, 2),
        layers.AveragePooling2D(),
        layers.GlobalMaxPooling2D(),
    ],
    "recurrent": lambda: [layers.Bidirectional(layers.LSTM(2, recurrent_dropout=0.2))],
    "norms": lambda: [layers.LayerNormalization(), layers.GaussianNoise(0.1), layers.Flatten()],
    "lambda": lambda: [layers.Lambda(lambda x: tf.sort(tf.cumsum(x, 1))[:, -1, ::2])],
}


@pytest.mark.parametrize("kind", STOCK)
def test_stock_layers_predict_and_train_alike(kind, path):
    model = keras.Sequential([*STOCK[kind](), layers.Dense(1)])
    model.compile(keras.optimizers.AdamW(0.05, global_clipnorm=1.0), "huber")
    model.fit(X, Y, batch_size=7, verbose=0)
    again = reloaded(model, path)
    for each in (model, again):
        each.fit(X, Y, batch_size=7, verbose=0)
    assert bits(again) == bits(model)
    assert_close(again.predict(X[:3]), model.predict(X[:3]))


class Toolbox(tf.Module):
    def __init__(self):
        self.scales = [tf.Variable(2.0), tf.Variable(3.0, trainable=False)]
        self.noise = tf.random.Generator.from_seed(1)

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def __call__(self, x):
        return x * self.scales[0] + self.noise.normal([])

    @tf.function
    def power(self, x, times=2, *, offset=0.0):
        @tf.custom_gradient
        def straight_round(y):
            return tf.round(y), lambda upstream: 10 * upstream

        tf.summary.scalar("x", x)
        _, y = tf.while_loop(lambda i, _: i < times, lambda i, y: (i + 1, y * x), (0, 1.0))
        self.scales[1].assign_add(1.0)
        return {"y": tf.cond(y > 0, lambda: straight_round(y), lambda: y) + offset}


def test_a_modules_functions_keep_their_arguments_state_and_gradients(path, tmp_path):
    tools = Toolbox()
    with tf.summary.record_if(False):
        tools.power(tf.constant(1.0))
        tools.power(tf.constant(1.0), 3, offset=0.5)
    serving = tools.power.get_concrete_function(tf.TensorSpec([]), 1)
    tf.saved_model.save(tools, path, signatures=serving)
    again = tf.saved_model.load(path)

    assert_close(again([1.0, 2.0]), tools([1.0, 2.0]))
    x = tf.Variable(1.5)
    with tf.summary.create_file_writer(tmp_path / "log").as_default(7), tf.GradientTape() as tape:
        y = again.power(x, offset=0.5, times=3)["y"]
    assert (float(y), float(tape.gradient(y, x))) == (3.5, 10 * 3 * 1.5**2)
    assert numbers(tmp_path / "log", "x") == [(7, 1.5)]
    assert float(again.scales[1]) == 6
    assert len(again.trainable_variables) == 1
    with tf.summary.record_if(False):
        assert float(again.signatures["serving_default"](x=tf.constant(2.2))["y"]) == 2
        with pytest.raises(ValueError, match="saved only for"):
            again.power(x, 4)


def test_what_no_file_can_hold_is_named_and_nothing_is_lost(path):
    path.write_text("older")
    outside = layers.Lambda(lambda x: tf.py_function(abs, [x], tf.float32))
    model = keras.Sequential([outside])
    with pytest.raises(tf.errors.FailedPreconditionError, match="Build or call"):
        model.save(path)
    model(X)
    with pytest.raises(ValueError, match="outside the graph"):
        model.save(path)
    with pytest.raises(ValueError, match="Keras's own"):
        tf.saved_model.save(model, path.with_suffix(".keras"))
    assert path.read_text() == "older"


def test_a_size_that_python_reads_is_reported(path):
    model = keras.Sequential([layers.Lambda(lambda x: x / x.shape[1])])
    model(X)
    with pytest.warns(UserWarning, match="axis 1.*size 5 only"):
        again = reloaded(model, path)
    assert_close(again(X[:2]), X[:2] / 5)


def test_weights_alone(path):
    def made(width=1):
        return keras.Sequential([keras.Input((3,)), layers.Dense(2), layers.Dense(width)])

    model, plain, alike, wider = made(), made(), made(), made(4)
    for each in (model, alike):
        each.compile("adam", "mse", metrics=["mae"])
    model.fit(X[:, 0], Y, verbose=0)
    model.save_weights(path)
    plain.load_weights(path)
    alike.load_weights(path)
    assert_close(plain.get_weights(), model.get_weights())
    assert bits(alike) == bits(model)
    with pytest.raises(ValueError, match=r"layers/1/kernel.*\[2, 1\].*\[2, 4\]"):
        wider.load_weights(path)
    with pytest.warns(UserWarning, match="layers/1/bias"):
        wider.load_weights(path, skip_mismatch=True)
    assert_close(wider.get_weights()[0], model.get_weights()[0])
    with pytest.raises(tf.errors.DataLossError, match="it is a checkpoint"):
        keras.models.load_model(path)


def test_the_first_version_still_opens():
    model = keras.models.load_model(FIRST_MODEL)
    assert model.predict(np.array([[1.0, 1.0]])).tolist() == [[6]]
    assert model.train_on_batch(np.array([[1.0, 0.0]]), np.array([[1.0]])) == 4
    assert [weight.tolist() for weight in model.get_weights()] == [[[0], [3]], [-1]]
    assert load_file(FIRST_MODEL)["layers/0/kernel"].tolist() == [[2], [3]]


def rewrite(path, change, **metadata):
    """Changes the description, and gives the file checksums that fit."""
    tensors, key = load_file(path), "__model__/description"
    with safe_open(path, "np") as file:
        metadata = file.metadata() | metadata
    description = json.loads(tensors[key].tobytes())
    change(description["modules"][0]["methods"]["call"]["traces"][0]["graph"])
    tensors[key] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    lines = [" ".join(map(str, [k, t.dtype, *t.shape])) for k, t in sorted(tensors.items())]
    metadata[f"crc32:{key}"] = f"{zlib.crc32(tensors[key].tobytes()):08x}"
    metadata["header_crc32"] = f"{zlib.crc32(chr(10).join(['0', *lines, '']).encode()):08x}"
    save_file(tensors, path, metadata)


def product_in(graph):
    return next(node for node in graph["nodes"] if node["op"] == "matmul")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda g: product_in(g).update(op="teleport"), '"teleport", which only a newer'),
        (lambda g: product_in(g).update(inputs=[0]), "does not fit its 1 inputs"),
        (lambda g: product_in(g).update(inputs=[0, 999]), "999, which is not defined"),
        (lambda g: product_in(g).update(attrs=[]), "is missing"),
        (lambda g: product_in(g).update(outputs=[["int32", []]]), "outputs that are listed"),
        (lambda g: g.update(parameters=[["float32", [-1, 7]]]), "cannot multiply"),
        (lambda g: g.update(parameters=[["float32", [2**62, 2]]]), "no tensor has the shape"),
        (lambda g: g.update(results=[]), "does not take or return"),
        (lambda g: g.pop("nodes"), "description is damaged"),
    ],
)
def test_a_graph_is_validated_as_it_loads(change, words, path):
    shutil.copy(FIRST_MODEL, path)
    rewrite(path, change)
    with pytest.raises(tf.errors.DataLossError, match=f"{path.name}.*{words}"):
        keras.models.load_model(path)


def test_a_damaged_cut_foreign_or_newer_file_is_named(path):
    whole = FIRST_MODEL.read_bytes()
    flipped = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
    for contents, words in [
        (flipped, "checksum"),
        (whole[:-1], "cut short"),
        (b"PK" * 9, "format"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(tf.errors.DataLossError, match=f"{path.name}.*{words}"):
            keras.models.load_model(path)
    path.write_bytes(whole)
    rewrite(path, len, version="2")
    with pytest.raises(tf.errors.DataLossError, match="Upgrade"):
        keras.models.load_model(path)


@pytest.mark.parametrize("ending", ["", "/versions/1/"])
def test_a_module_is_saved_into_a_folder(tmp_path, ending):
    module = tf.Module()
    module.scale = tf.Variable(3.0)
    folder = f"{tmp_path}{ending}"
    tf.saved_model.save(module, folder)
    assert [file.name for file in tmp_path.rglob("*.*")] == ["saved_model.safetensors"]
    assert tf.saved_model.load(folder).scale.numpy() == 3
    assert tf.saved_model.load(folder.rstrip("/")).scale.numpy() == 3
