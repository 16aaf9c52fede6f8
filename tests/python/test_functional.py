"""The structure of models: functional graphs, Sequential, summaries, configs and copies."""

import gc
import json
import weakref

import numpy as np
import pytest
from support import assert_close, floats

import tideflow as tf
from tideflow import keras
from tideflow.keras import layers


def summing(units, **options):
    return layers.Dense(units, use_bias=False, kernel_initializer="ones", **options)


def summary_of(model, **options):
    printed = []
    model.summary(print_fn=printed.append, **options)
    return printed[0]


class Mix(layers.Layer):
    def __init__(self, factor=2.0, **kwargs):
        super().__init__(**kwargs)
        self.factor = factor

    def call(self, x, others=(), offset=0.0):
        return self.factor * x + sum(others) + offset


OPS = {
    "arithmetic": lambda x: (1 - x) * x / 2 + np.float32([1, 2, 3, 4]),
    "index": lambda x: x[:, 0],
    "slice": lambda x: x[1:, None, ::2],
    "mean": lambda x: tf.reduce_mean(x, 0, keepdims=True) + tf.reduce_mean(x),
    "concat": lambda x: tf.concat(tf.split(x, 2, 1)[::-1], -1),
    "shape": lambda x: tf.reshape(x, [tf.shape(x)[0], 2, 2]) + tf.ones([tf.shape(x)[0], 1, 1]),
    "where": lambda x: tf.nn.softmax(tf.where(x > x[:, :1] - 1e-3, x, -np.inf)),
    "product": lambda x: tf.matmul(x, x, transpose_b=True),
    "cast": lambda x: tf.cast(tf.argmax(x, 1), tf.float64),
}


@pytest.mark.parametrize("op", OPS.values(), ids=OPS)
def test_ops_stand_between_layers(op):
    x = keras.Input((4,))
    model = keras.Model(x, op(layers.Activation("tanh")(x)))
    copies = [keras.models.clone_model(model), keras.models.model_from_json(model.to_json())]
    compiled = tf.function(model, input_signature=[tf.TensorSpec([None, None])])
    for batch in (1, 3):
        data = floats(batch, 4)
        for run in (model, compiled, *copies):
            assert_close(run(data), op(tf.tanh(data)))


def test_what_cannot_stand_between_layers_is_refused():
    x = keras.Input((2,))
    refused = [
        (lambda: x * tf.Variable(2.0, name="scale"), ValueError, "scale.*constant"),
        (lambda: layers.Add()([x, summing(2)(tf.ones([1, 2]))]), ValueError, "kernel.*constant"),
        (lambda: x + tf.random.normal(tf.shape(x)), ValueError, "same random numbers"),
        (lambda: tf.nn.dropout(x, 0.5), ValueError, "same random numbers"),
        (x.numpy, RuntimeError, "Input"),
        (lambda: bool(x[0, 0] > 0), RuntimeError, "Input"),
        (lambda: tf.map_fn(tf.square, x), RuntimeError, "`call`"),
        (lambda: tf.cond(x[0, 0] > 0, lambda: x, lambda: -x), RuntimeError, "`call`"),
        (lambda: tf.function(tf.square)(x), RuntimeError, "`call`"),
        (lambda: tf.custom_gradient(lambda t: (t, tf.square))(x), RuntimeError, "`call`"),
        (lambda: layers.Lambda(lambda t: t + x)(x), RuntimeError, "as an argument"),
        (lambda: keras.Model(x, x + keras.Input((2,), name="b")), ValueError, 'disconn.*"b"'),
        (lambda: keras.Model(x, tf.ones(2)), ValueError, "outputs"),
        (lambda: keras.Model(x), TypeError, "both"),
        (lambda: keras.Model(x, x, size=3), TypeError, "`size`"),
        (lambda: keras.Model(x, summing(2, name="a")(summing(2, name="a")(x))), ValueError, '"a"'),
        (lambda: keras.Model(x, tf.sort(x)).get_config(), ValueError, "cannot hold the op"),
        (lambda: keras.Input((2,), sparse=True), ValueError, "`sparse`"),
        (keras.Input, ValueError, "`shape`"),
    ]
    for action, error, words in refused:
        with pytest.raises(error, match=words):
            action()


def test_inputs_come_in_any_fitting_form():
    a, b = keras.Input((1,), name="a"), keras.Input((), name="b")
    total = 10 * a + b[:, None]
    listed, named = keras.Model([a, b], [total]), keras.Model({"b": b, "a": a}, {"sum": total})
    one, two = np.array([1]), np.array([[2.0]])
    for given in ([one, two], (one, two), {"b": two, "a": one, "unused": one}):
        assert_close(listed(given), [[12]])
    assert_close(named({"a": one, "b": two})["sum"], [[12]])
    assert [x.name for x in named.inputs] == named.input_names == ["a", "b"]
    for model, given in [(listed, one), (listed, {"a": one}), (named, [one, two])]:
        with pytest.raises(ValueError, match="the model takes"):
            model(given)
    with pytest.raises(ValueError, match=r'"a" is float32\[\?, 1\].*\[1, 3\]'):
        listed([np.ones((1, 3)), two])


def test_a_fixed_batch_size_binds_only_ops():
    x = keras.Input((2,), batch_size=4)
    assert keras.Model(x, summing(1)(x))(np.ones((3, 2))).shape == (3, 1)
    with pytest.raises(ValueError, match=r"\[4, 2\]"):
        keras.Model(x, tf.reduce_mean(x, 0))(np.ones((3, 2)))


def test_other_arguments_are_recorded():
    x = keras.Input((50,))
    mixed = Mix()(x, [x, x], offset=1.0)
    outputs = [layers.Dropout(0.5)(mixed, training=fixed) for fixed in (None, False, True)]
    model = keras.Model(x, outputs)
    copy = keras.models.model_from_json(model.to_json(), {"Mix": Mix})
    for run in (model, copy):
        for training in (False, True):
            values = [set(y.numpy().flat) for y in run(np.ones((1, 50)), training=training)]
            assert values == [{0, 10} if training else {5}, {5}, {0, 10}]


def test_masks_can_be_read_and_set():
    ids = keras.Input((3,), dtype="int32")
    embedded = layers.Embedding(3, 1, mask_zero=True)(ids)
    counts = tf.cast(ids, tf.float32)[..., None]
    pool = layers.GlobalAveragePooling1D()
    explicit = pool(counts, mask=embedded._keras_mask)
    counts._keras_mask = ids > 1
    model = keras.Model(ids, [explicit, pool(counts), embedded])
    for run in (model, keras.models.model_from_json(model.to_json())):
        first, second, third = run(np.array([[1, 2, 0]]))
        assert (float(first), float(second)) == (1.5, 2)
        assert third._keras_mask.numpy().tolist() == [[True, True, False]]


def test_tracing_leaves_no_losses():
    x = keras.Input((2,))
    model = keras.Model(x, summing(1, activity_regularizer=keras.regularizers.L1(1.0))(x))
    assert model.losses == []
    model(np.ones((4, 2)))
    assert_close(model.losses, [2])


@pytest.mark.parametrize("start", ["input", "build", "call"])
def test_features_come_out_of_a_sequential(start):
    model = keras.Sequential([keras.Input((3,))] if start == "input" else [])
    for units in (2, 4, 1):
        model.add(summing(units))
    if start != "input":
        assert not hasattr(model, "inputs")
        model.build((None, 3)) if start == "build" else model(np.ones((1, 3)))
    outputs = [layer.output for layer in model.layers]
    assert [y.numpy().max() for y in keras.Model(model.inputs, outputs)(np.ones((1, 3)))] == [
        3,
        6,
        24,
    ]
    assert_close(keras.Model(model.layers[1].input, model.output)(np.ones((1, 2))), [[8]])
    assert (model.input_shape[1:], model.output_shape[1:]) == ((3,), (1,))


@pytest.mark.parametrize(
    "first", [{"input_shape": (3,)}, {"input_dim": 3}, {"batch_input_shape": (None, 3)}]
)
def test_a_sequential_grows_and_shrinks(first):
    model = keras.Sequential([summing(2, **first), summing(5)])
    assert model.pop().units == 5
    built = summing(1)
    built.build((None, 9))
    with pytest.raises(ValueError, match="9"):
        model.add(built)
    assert (model.output_shape, model.count_params()) == ((None, 2), 6)
    assert keras.Sequential([model, summing(4)]).output_shape == (None, 4)


def test_models_that_named_their_layers_alike_can_be_joined():
    a, b = (keras.Sequential([keras.Input((1,)), summing(units)]) for units in (1, 2))
    joined = keras.Model([a.input, b.input], layers.concatenate([a.output, b.output]))
    assert joined.get_layer("dense_1") is b.layers[0]
    copy = keras.Model.from_config(joined.get_config())
    assert_close(copy([np.ones((1, 1)), np.full((1, 1), 2)]), [[1, 2, 2]])


def test_subclasses_may_be_functional():
    class Wired(keras.Model):
        def __init__(self, units, **kwargs):
            x = keras.Input((2,))
            super().__init__(inputs=x, outputs=summing(units)(x), **kwargs)

    class Doubled(keras.Model):
        def call(self, x):
            return 2 * super().call(x)

    wired = Wired(3)
    for model, value in [(wired, 2), (Doubled(wired.input, wired.output), 4)]:
        copy = keras.models.clone_model(model)
        assert type(copy) is type(model)
        assert_close(copy(np.ones((1, 2))), [[value] * 3])


def test_a_subclass_keeps_attributes_that_only_other_models_have():
    model = keras.Model()
    model.input_shape, model.outputs = (3,), summing(1)
    assert (model.input_shape, model.layers) == ((3,), [model.outputs])


def test_copies_share_what_the_original_shares():
    shared, x = layers.Dense(2), keras.Input((2,))
    model = keras.Model(x, keras.Sequential([shared, shared])(shared(x)))
    copy = keras.models.clone_model(model, input_tensors=keras.Input((2,), name="new"))
    assert (copy.input_names, len(copy.weights)) == (["new"], 2)
    assert copy.weights[0] is not model.weights[0]
    assert list(copy.named_variables()) == list(model.named_variables())

    data = floats(3, 2)
    assert_close(keras.models.clone_model(model, None, lambda layer: layer)(data), model(data))
    ones = keras.models.clone_model(model, clone_function=lambda _: summing(2), recursive=True)
    assert_close(ones(np.ones((1, 2))), [[8, 8]])
    skipped = keras.models.clone_model(model, call_function=lambda layer, x: x + 1)
    assert_close(skipped(data), data + 2)


def test_copies_keep_the_models_own_penalty():
    x, penalty = keras.Input((2,)), keras.regularizers.L2(0.5)
    for model in (
        keras.Model(x, summing(1)(x), activity_regularizer=penalty),
        keras.Sequential([x, summing(1)], activity_regularizer=penalty),
    ):
        for copy in (
            keras.models.clone_model(model),
            keras.models.model_from_json(model.to_json()),
        ):
            copy(np.ones((1, 2)))
            assert_close(copy.losses, [2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "no JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('{"class_name": "Sequential", "config": {"layers": 3}}', "list of `layers`"),
    ],
    ids=["cut", "deep", "no_list"],
)
def test_unsound_json_is_refused_with_its_cause(text, cause):
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        keras.models.model_from_json(text)


def test_an_inner_stack_that_makes_its_own_layers_is_copied_once():
    class Doubling(keras.Sequential):
        def __init__(self):
            super().__init__([layers.Rescaling(2.0)])

    model = keras.Sequential([keras.Input((1,)), Doubling()])
    assert_close(keras.models.clone_model(model)(np.ones((1, 1))), [[2]])


def test_a_copy_keeps_the_class_of_an_inner_model():
    class Residual(keras.Sequential):
        def call(self, x):
            return x + super().call(x)

    model = keras.Sequential([keras.Input((1,)), Residual([layers.Rescaling(2.0)])])
    assert_close(keras.models.clone_model(model)(np.ones((1, 1))), [[3]])


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda c: c.update(output_layers=["absent", 0, 0]), "absent"),
        (lambda c: c.update(output_layers=["dense", 0, 3]), "no output 3"),
        (lambda c: c["layers"][1].update(inbound_nodes=[]), "no calls lead"),
        (lambda c: c["layers"][2]["config"].update(op="host_call"), "host_call"),
        (lambda c: c["layers"][2]["inbound_nodes"][0]["args"].pop(), "1 inputs"),
        (lambda c: c["layers"][-1]["config"]["attrs"].update(step=[]), "each axis"),
        (lambda c: c["layers"][-1]["config"]["attrs"].update(step="1"), "wrong type"),
    ],
)
def test_a_damaged_config_is_refused(damage, words):
    x = keras.Input((2,), batch_size=1)
    config = json.loads(keras.Model(x, (summing(2)(x) + x)[:, 1:]).to_json())["config"]
    damage(config)
    with pytest.raises(ValueError, match=words):
        keras.Model.from_config(config)


def test_a_layer_may_declare_its_output_shape():
    class OnData(layers.Layer):
        def call(self, x):
            return tf.constant(x.numpy()[:, :2])

        def compute_output_shape(self, input_shape):
            return (input_shape[0], 2)

    class Folding(OnData):
        def call(self, x):
            return tf.reshape(x, [tf.shape(x)[0], -1])

    x = keras.Input((2,))
    for layer in (OnData(), Folding()):
        assert_close(keras.Model(x, summing(1)(layer(x)))(np.ones((1, 2))), [[2]])


def test_input_specs_are_checked():
    layer = Mix()
    layer.input_spec = layers.InputSpec(dtype="float32", min_ndim=2, axes={-1: 3})
    assert layer(keras.Input((None, 3))).shape == (None, None, 3)
    for x, words in [
        (tf.ones(3), "rank 2"),
        (tf.ones([1, 2]), "size 3"),
        ([tf.ones(1)] * 2, "1 in"),
    ]:
        with pytest.raises(ValueError, match=words):
            layer(x)


def test_summaries():
    x = keras.Input((1000,), name="größe")
    inner = keras.Sequential([summing(1000, trainable=False)], name="inner")
    model = keras.Model(x, summing(2)(inner(x) + x))
    text = summary_of(model, expand_nested=True, show_trainable=True)
    rows = [[cell.strip() for cell in line.split("│")[1:-1]] for line in text.splitlines()]
    assert ["inner (Sequential)", "(None, 1000)", "1,000,000", "größe[0][0]", "Y"] in rows
    assert ["└ dense (Dense)", "(None, 1000)", "1,000,000", "-", "N"] in rows
    assert ["dense (Dense)", "(None, 2)", "2,000", "add[0][0]", "Y"] in rows
    assert "Non-trainable params: 1,000,000 (3.81 MB)" in text
    assert {len(line) for line in summary_of(model, line_length=40).splitlines()[1:-3]} == {40}
    assert "InputLayer" not in summary_of(model, layer_range=["inner", "dense"])


def test_the_summary_of_a_subclass_shows_what_it_has_seen(capsys):
    class Head(keras.Model):
        def __init__(self):
            super().__init__()
            self.top = summing(2)

        def call(self, x):
            return self.top(x)

    model = Head()
    assert "0 (unbuilt)" in summary_of(model)
    model.build((None, 3))
    model.summary()
    assert "top (Dense)  │ (None, 2)    │       6" in capsys.readouterr().out


def test_a_functional_model_is_freed_and_its_tensors_keep_their_layers():
    x = keras.Input((2,))
    model = keras.Model(x, keras.Sequential([summing(2), summing(2)])(summing(2)(x)))
    for layer in model.layers:
        layer.owner = model
    parts = [weakref.ref(part) for part in (model, *model.submodules)]
    x, y = model.input, model.output
    del model, layer
    gc.collect()
    assert_close(keras.Model(x, y)(np.ones((1, 2))), [[8, 8]])
    del x, y
    gc.collect()
    assert [part() for part in parts] == [None] * len(parts)
