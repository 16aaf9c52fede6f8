"""What the layers of any rank and Keras's helpers do beyond agreeing with Keras."""

import gc
import json
import weakref

import numpy as np
import pytest
from support import assert_close, floats, in_every_mode, run_in

import tideflow as tf
from tideflow.keras import backend, layers, ops, random, utils

ROWS, STEPS = floats(5, 4), floats(2, 3, 4)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: layers.ReLU(max_value=-1), "max_value must not be negative"),
        (lambda: layers.LeakyReLU(slope=1), "`slope`"),
        (lambda: layers.PReLU(shared_axes=[0])(ROWS), "after the batch"),
        (lambda: layers.Softmax()(ROWS, mask=np.ones(3, bool)), "Softmax"),
        (lambda: layers.Reshape((-1, -1)), "at most one -1"),
        (lambda: layers.Reshape((5, 4))(ROWS), "has 4 elements.*leaves out the batch"),
        (lambda: layers.Permute((0, 1)), "each of 1 to 2 once"),
        (lambda: layers.Permute((2, 1))(ROWS), "a batch axis and 2 more"),
        (lambda: layers.RepeatVector(2)(STEPS), r"\[batch, features\]"),
        (lambda: layers.Add()(ROWS), "a list of tensors"),
        (lambda: layers.Add()([ROWS, floats(5, 3)]), r"Add.*\[5, 4\].*\[5, 3\]"),
        (lambda: layers.Subtract()([ROWS] * 3), "exactly 2 inputs"),
        (lambda: layers.Dot(0)([ROWS, ROWS]), "after the batch"),
        (lambda: layers.Dot((1, 1, 1)), "one for each input"),
        (lambda: layers.Lambda(3), "needs a function"),
        (lambda: layers.Lambda(tf.sin, output_shape=(3,))(ROWS), r"\[5, 4\]"),
        (lambda: layers.TimeDistributed(tf.sin), "`layer`"),
        (lambda: layers.TimeDistributed(layers.Dense(1))(ROWS), "at least 3 axes"),
        (lambda: layers.BatchNormalization(renorm=True), "`renorm`"),
        (lambda: layers.BatchNormalization(momentum=2), "momentum"),
        (lambda: layers.BatchNormalization()(STEPS, True, np.ones((2, 4), bool)), "leading sizes"),
        (lambda: layers.GroupNormalization()(STEPS), "groups = 32"),
        (lambda: layers.Normalization(mean=1), "both mean and variance"),
        (lambda: layers.Normalization(mean=1, variance=-1), "variance cannot be"),
        (lambda: layers.Normalization().adapt(iter([])), "no data"),
        (lambda: layers.Normalization().adapt(iter([ROWS, ROWS[:, :1]])), "built for"),
        (lambda: layers.GaussianDropout(1), r"\[0, 1\)"),
        (lambda: layers.SpatialDropout2D(0.1)(STEPS), "height, width"),
        (lambda: layers.CategoryEncoding(3, sparse=True), "`sparse`"),
        (lambda: layers.CategoryEncoding(9)(abs(ROWS), count_weights=ROWS), "count_weights"),
        (lambda: layers.Attention()(STEPS), r"\[query, value\]"),
        (lambda: layers.Attention(score_mode="sum"), "score_mode.*concat"),
        (lambda: layers.EinsumDense("ab,bc", 3)(ROWS), "input,kernel->output"),
        (lambda: layers.EinsumDense("ab,bc->ac", (3, 3))(ROWS), "output_shape"),
        (lambda: layers.EinsumDense("ab,bc->ac", 3, bias_axes="b")(ROWS), "bias_axes has 'b'"),
        (lambda: utils.to_categorical([0, 7], 3), "to_categorical.*7.*3"),
        (lambda: utils.to_categorical([0, -1]), "-1"),
        (lambda: utils.pad_sequences([1, 2]), "item 0"),
        (lambda: utils.pad_sequences([[1]], padding="left"), "padding.*post"),
        (lambda: backend.set_floatx("float64"), "dtype"),
        (lambda: backend.set_epsilon(1e-3), "epsilon"),
        (lambda: backend.set_image_data_format("channels_first"), "channels_last"),
    ],
)
def test_errors_name_their_cause(action, words):
    with pytest.raises(ValueError, match=words):
        action()


@in_every_mode
@pytest.mark.parametrize("output_mode", ["one_hot", "multi_hot", "count"])
def test_a_token_outside_the_range_is_an_error(mode, output_mode):
    with pytest.raises(IndexError, match=r"5.*3"):
        run_in(mode, layers.CategoryEncoding(3, output_mode), [[0, 5], [1, 1]])


@in_every_mode
@pytest.mark.parametrize("training", [False, True])
def test_time_distributed_is_a_loop_over_steps(mode, training):
    inner, twin = (layers.BatchNormalization(momentum=0.5) for _ in range(2))
    wrapper = layers.TimeDistributed(inner)
    wrapper.build((None, None, 4))
    expected = tf.stack([twin(STEPS[:, t], training=training) for t in range(3)], 1)
    assert_close(run_in(mode, lambda x: wrapper(x, training=training), STEPS), expected)
    assert_close(wrapper.get_weights(), twin.get_weights())


def test_time_distributed_takes_and_gives_nests():
    inner = layers.Lambda(lambda pair: {"sum": pair[0] + pair[1], "top": tf.reduce_max(pair[0], 1)})
    result = layers.TimeDistributed(inner)([STEPS, STEPS])
    assert_close([result["sum"], result["top"]], [2 * STEPS, STEPS.max(2)])


def test_layers_that_refer_to_themselves_are_collected():
    class Holder(layers.Layer):
        def __init__(self):
            super().__init__()
            self.scaled = layers.Lambda(lambda x: x * len(self.name))
            self.wrapper = layers.TimeDistributed(self.scaled)
            self.scaled.owner = self

    holder = Holder()
    holder.wrapper(STEPS)
    watched = weakref.ref(holder.scaled)
    del holder
    gc.collect()
    assert watched() is None


def test_lambda_fills_in_unknown_sizes_and_gets_the_mask():
    first_two = layers.Lambda(lambda x: x[:, :2], output_shape=lambda shape: (shape[0], 2))
    shapes = []
    run_in("unknown sizes", lambda x: shapes.append(first_two(x).shape), ROWS)
    assert shapes == [(None, 2)]
    count = layers.Lambda(lambda x, mask: ops.sum(mask, 1))
    assert_close(count(layers.Embedding(3, 2, mask_zero=True)(np.array([[1, 2, 0]]))), [2])


def test_configs_are_plain_data():
    for layer in (
        layers.LeakyReLU(alpha=0.1),
        layers.Rescaling(1 / 255),
        layers.Normalization(mean=[1, 2, 3, 4], variance=np.ones(4)),
        layers.Lambda(tf.keras.activations.relu),
        layers.TimeDistributed(layers.PReLU("ones")),
    ):
        copy = type(layer).from_config(json.loads(json.dumps(layer.get_config())))
        assert_close(copy(STEPS), layer(STEPS))
    assert layers.Rescaling(1 / 255).scale == 1 / 255


def test_softmax_takes_a_sequence_mask_only_over_time():
    x = layers.Masking()(np.array([[[1, 1], [0, 0], [1, 1]]], np.float32))
    assert_close(layers.Softmax(axis=1)(x)[0, :, 0], [0.5, 0, 0.5])
    assert_close(layers.Softmax()(x), np.full((1, 3, 2), 0.5))


@pytest.mark.parametrize("kind", [layers.Attention, layers.AdditiveAttention])
def test_attention_ignores_padding_and_gives_zero_for_an_empty_row(kind):
    is_real = np.array([[True, True, False], [False, False, False]])
    query = tf.constant(STEPS)
    value = np.where(is_real[..., None], STEPS, np.float32("nan"))
    layer = kind()
    with tf.GradientTape() as tape:
        tape.watch(query)
        output = layer([query, value], mask=[None, is_real])
    assert_close(output[:1], layer([query[:1], value[:1, :2]]))
    assert not np.any(output[1])
    assert np.isfinite(tape.gradient(output, query)).all()


def test_adapt_is_accurate_and_keeps_its_statistics_after_bad_data():
    values = np.random.default_rng(0).normal(1e7, 0.01, (1_100_000, 2))
    for data in (values, np.array_split(values, 7), [(values[:0], None), (values, None)]):
        layer = layers.Normalization(dtype="float64")
        layer.adapt(data)
        np.testing.assert_allclose(layer.variance[0], values.var(0), rtol=1e-5)
    with pytest.raises(ValueError, match="NaN"):
        layer.adapt([[1.0, float("nan")]])
    np.testing.assert_allclose(layer.mean[0], values.mean(0), rtol=1e-12)


def test_a_compiled_function_sees_a_later_adapt():
    layer = layers.Normalization(axis=None)
    compiled = tf.function(layer)
    assert_close(compiled(tf.constant([[5.0]])), [[5]])
    layer.adapt([1, 3])
    assert_close(compiled(tf.constant([[5.0]])), [[3]])
    assert_close(layers.Normalization(mean=1, variance=4)([[3, 5]]), [[1, 2]])


def test_a_seeded_program_repeats():
    def program(seed):
        utils.set_random_seed(seed)
        generator = random.SeedGenerator()
        noisy = layers.GaussianNoise(1)(layers.Dense(3)(ROWS), training=True)
        draws = [random.normal([3]), random.normal([3], seed=generator), backend.random_normal([3])]
        return np.vstack([noisy, *draws])

    assert np.array_equal(program(1), program(1))
    assert np.all(program(1) != program(2))


def test_a_seed_generator_advances_and_is_saved_but_is_no_weight(tmp_path):
    class Noise(layers.Layer):
        def __init__(self):
            super().__init__()
            self.generator = random.SeedGenerator(3)

        def call(self, x):
            return random.uniform(ops.shape(x), seed=self.generator)

    layer, resumed = Noise(), Noise()
    first = layer(ROWS)
    path = tf.train.Checkpoint(layer=layer).save(str(tmp_path / "noise"))
    tf.train.Checkpoint(layer=resumed).restore(path)
    second = tf.function(layer)(ROWS)
    assert np.all(first != second)
    assert_close(resumed(ROWS), second)
    assert layer.weights == []
    assert_close(random.uniform([3], seed=1), random.uniform([3], seed=1))


@in_every_mode
def test_ops_take_sizes_that_are_computed(mode):
    def program(x):
        batch, steps, features = ops.shape(x)
        flat = ops.reshape(x, (batch, steps * features))
        causal = ops.tril(ops.ones((steps, steps)))
        return (
            flat,
            backend.batch_flatten(x),
            causal,
            ops.take(x, -1, 1),
            ops.tile(x, (batch, 1, 1)),
        )

    flat = STEPS.reshape(2, 12)
    expected = [flat, flat, np.tri(3), STEPS[:, -1], np.tile(STEPS, (2, 1, 1))]
    assert_close(run_in(mode, program, STEPS), expected)


def test_a_loss_leaves_out_the_padding_behind_time_distributed():
    layers = tf.keras.layers
    ones = layers.Dense(1, kernel_initializer="ones")
    model = tf.keras.Sequential([layers.Masking(), layers.TimeDistributed(ones)])
    model.compile(loss="mae")
    steps = np.float32([[[1, 2], [0, 0]]])
    assert model(steps)._keras_mask.numpy().tolist() == [[True, False]]
    assert model.evaluate(steps, np.float32([[[3], [100]]]), verbose=0) == 0
