"""Modules, layers and optimizers."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_close, floats

import tideflow as tf
from tideflow import keras
from tideflow.keras import initializers, layers
from tideflow.keras.layers import Dense


class Scale(layers.Layer):
    def build(self, input_shape):
        self.w = self.add_weight(shape=input_shape[-1:], initializer="ones")
        self.add_weight((), initializers.Constant(3), trainable=False, name="spare")
        super().build(input_shape)
        self.built = True

    def call(self, inputs, offset=0.0):
        return inputs * self.w + offset


def test_a_module_tracks_attributes_through_containers():
    class Tree(tf.Module):
        def __init__(self):
            self.w = tf.Variable(1.0)
            self.parts = {"list": [], "step": tf.Variable(0, trainable=False)}
            self.parts["list"].append((Dense(1),))
            self.parts["loop"] = self.parts
            self.myself = self

    tree = Tree()
    dense = tree.parts["list"][0][0]
    dense(tf.ones([1, 2]))
    dense.parent = tree
    tf.train.Checkpoint(saved=tree)
    keys = ["parts/list/0/0/bias", "parts/list/0/0/kernel", "parts/step", "w"]
    assert list(tree.named_variables()) == keys
    in_order = [tree.w, dense.kernel, dense.bias]
    assert list(map(id, tree.trainable_variables)) == list(map(id, in_order))
    assert (tree.name, tree.submodules, len(tree.non_trainable_variables)) == ("tree", [dense], 1)
    del tree.parts
    assert list(tree.state_dict()) == ["w"]
    tree.load_state_dict({"w": 5.0})
    assert tree.w == 5


@pytest.mark.parametrize(("make", "order"), [(tf.Module, [2, 1]), (layers.Layer, [1, 2])])
def test_modules_list_variables_by_name_and_layers_as_they_were_set(make, order):
    module = make()
    module.w, module.b = tf.Variable(1.0), tf.Variable(2.0)
    assert module.trainable_variables == order


def test_names_lead_those_of_variables():
    model = tf.Module(name="model")
    model.head = Dense(1)
    with model.name_scope:
        model.head(tf.ones([1, 1]))
    assert model.head.kernel.name == "model/head/kernel"


@pytest.mark.parametrize("builds_first", [False, True])
def test_a_subclass_builds_once(builds_first):
    layer = Scale()
    if builds_first:
        layer.build((None, 2))
    assert layer.built == builds_first
    assert_close(
        [layer(np.ones((1, 2)), 1.0), layer(inputs=tf.ones(2), offset=2.0)], [[[2, 2]], [3, 3]]
    )
    assert list(layer.named_variables()) == ["spare", "w"]
    assert_close(layer.get_weights(), [[1, 1], 3])
    assert (len(layer.trainable_weights), layer.count_params()) == (1, 3)


def test_nests_and_other_arguments_reach_call():
    class Merge(layers.Layer):
        def build(self, input_shape):
            self.shapes = input_shape

        def call(self, inputs, log, *terms, training=None):
            log.append(training)
            return {"sum": inputs["a"] + inputs["b"][0] + sum(terms)}

    log, layer = [], Merge()
    result = layer({"a": tf.ones(2), "b": (np.ones(1),)}, log, 1, 2, training=True)
    assert_close(result["sum"], [5, 5])
    assert (log, layer.shapes) == ([True], {"a": (2,), "b": [(1,)]})


def test_training_reaches_inner_layers():
    class Outer(keras.Model):
        def __init__(self):
            super().__init__()
            self.inner = keras.Sequential(
                [Scale(), layers.Dropout(0.5, noise_shape=[None], seed=1)]
            )

        def call(self, x):
            return self.inner(x)

    model, x = Outer(), tf.ones(100)
    assert_close(model(x), np.ones(100))
    for result in (
        model(x, training=True),
        model.inner(x, True),
        tf.function(model)(x, training=True),
    ):
        assert set(result.numpy()) == {0, 2}
    assert model.layers == [model.inner]


def test_a_stock_layer_can_be_subclassed():
    class Doubled(Dense):
        def build(self, input_shape):
            super().build(input_shape)
            self.factor = tf.Variable(2.0)

        @tf.function
        def call(self, x):
            return self.factor * Dense.call(self, x)

    layer = Doubled(1, kernel_initializer=initializers.Ones, bias_initializer=tf.ones)
    assert_close(layer(tf.ones([1, 3]), training=True), [[8]])
    assert list(layer.named_variables()) == ["bias", "factor", "kernel"]


def test_mistakes_in_subclasses_are_reported():
    class Forgetful(layers.Layer):
        def __init__(self):
            self.dense = Dense(1)

    with pytest.raises(RuntimeError, match=r"super\(\).__init__"):
        Forgetful()
    with pytest.raises(RuntimeError, match="must define `call`"):
        layers.Layer()(tf.ones(1))
    with pytest.raises(ValueError, match="`lora_rank`"):
        Dense(1, lora_rank=2)
    with pytest.raises(ValueError, match="rleu"):
        Dense(1, "rleu")
    with pytest.raises(TypeError, match="a layer"):
        keras.Sequential([Dense(1), tf.nn.relu])


def test_stock_layers_match_the_ops():
    model = keras.Sequential([keras.Input((8, 8, 2))])
    model.add(layers.Conv2D(3, (3, 1), padding="same", activation="relu", use_bias=False))
    for layer in (layers.MaxPooling2D(), layers.AveragePooling2D(2, strides=1), layers.Flatten()):
        model.add(layer)
    model.add(Dense(4, activation=Scale()))
    model.add(layers.Activation(tf.tanh))
    weights = [floats(*weight.shape) for weight in model.weights]
    model.set_weights(weights)
    filters, kernel, bias, scale, _ = weights

    x = floats(5, 8, 8, 2)
    hidden = tf.nn.max_pool2d(tf.nn.relu(tf.nn.conv2d(x, filters, 1, "SAME")), 2, 2, "VALID")
    hidden = tf.nn.avg_pool2d(hidden, 2, 1, "VALID").numpy().reshape(5, 27)
    assert_close(model(x), np.tanh((hidden @ kernel + bias) * scale), 1e-4)
    assert_close(layers.GlobalAveragePooling2D(keepdims=True)(x), x.mean((1, 2), keepdims=True))
    assert model.layers[0].bias is None


def test_freezing():
    model = keras.Sequential([Dense(2, trainable=False), Dense(1)])
    model.build((None, 3))
    assert len(model.trainable_variables) == 2
    model.trainable = False
    model.extra = tf.Variable(1.0)
    assert model.trainable_variables == []


@pytest.mark.parametrize(
    ("name", "std"),
    [
        ("zeros", 0),
        ("random_uniform", 0.05 / 3**0.5),
        ("random_normal", 0.05),
        ("truncated_normal", 0.044),
        ("variance_scaling", 0.1),
        *[(f"glorot_{kind}", (2 / 400) ** 0.5) for kind in ("uniform", "normal")],
        *[(f"he_{kind}", 0.02**0.5) for kind in ("uniform", "normal")],
        *[(f"lecun_{kind}", 0.1) for kind in ("uniform", "normal")],
    ],
)
def test_initializers_have_their_spread(name, std):
    tf.random.set_seed(0)
    for initializer in (getattr(initializers, name)(), initializers.get(name)):
        assert initializer((100, 300)).numpy().std() == pytest.approx(std, rel=0.03)


def test_a_seeded_initializer_repeats():
    initializer = initializers.HeNormal(seed=1)
    assert_close(initializer([3, 3], "float64"), initializer([3, 3], "float64").numpy(), 0)
    assert keras.activations.get("relu") is Dense(1, "relu").activation


def test_adam_matches_its_formula_in_a_compiled_step():
    w, expected, m, v = tf.Variable([1.0, -2.0]), np.array([1.0, -2.0]), 0, 0
    optimizer = keras.optimizers.Adam(learning_rate=0.1, beta_1=0.8, beta_2=0.9, epsilon=1e-3)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = w * w
        optimizer.apply_gradients(zip(tape.gradient(loss, [w]), [w], strict=True))

    for t, rate in enumerate([0.1, 0.1, 0.01], start=1):
        optimizer.learning_rate = rate
        step()
        m, v = 0.8 * m + 0.2 * 2 * expected, 0.9 * v + 0.1 * 4 * expected**2
        expected = expected - rate * (1 - 0.9**t) ** 0.5 / (1 - 0.8**t) * m / (v**0.5 + 1e-3)
    assert_close(w, expected)
    assert optimizer.iterations == 3


def test_sgd_clips_and_reports_a_variable_without_a_gradient():
    w, idle = tf.Variable([3.0, 4.0]), tf.Variable(1.0, name="idle")
    with tf.GradientTape() as tape:
        loss = tf.nn.l2_loss(w)
    with pytest.warns(UserWarning, match="idle"):
        keras.optimizers.SGD(1.0, clipnorm=1).minimize(loss, [w, idle], tape)
    assert_close(w, [2.4, 3.2])


def test_an_optimizer_can_be_written_in_python():
    class Adagrad(keras.optimizers.Optimizer):
        slot_names = ("total",)

        def update_step(self, gradient, variable, learning_rate):
            total = self.get_slot(variable, "total").assign_add(gradient**2)
            variable.assign_sub(learning_rate * gradient / tf.sqrt(total))

    w, optimizer = tf.Variable(0.0), Adagrad(learning_rate=0.5)
    step = tf.function(lambda gradient: optimizer.apply([gradient], [w]))
    step(tf.constant(3.0))
    step(tf.constant(4.0))
    assert_close(w, -0.5 - 0.4)
    assert tf.train.Checkpoint(w=w, opt=optimizer).state_dict()["opt/slots/total/w"] == 25


@pytest.mark.parametrize("first", [True, False])
def test_a_compiled_call_inherits_training_anew_each_time(first):
    class Noisy(tf.keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.dropout = tf.keras.layers.Dropout(0.5)

        @tf.function
        def call(self, x):
            return self.dropout(x)

    layer = Noisy()
    for training in (first, not first):
        values = set(layer(tf.ones(200), training=training).numpy())
        assert values == ({0, 2} if training else {1})


def test_threads_that_make_the_first_call_together_share_one_set_of_weights():
    for _ in range(30):
        layer = tf.keras.layers.Dense(200)
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(layer, [tf.ones((1, 200))] * 2)
        assert len(layer.variables) == 2
        np.testing.assert_array_equal(first, second)


def test_an_optimizer_inside_a_model_is_saved_but_is_no_weight(tmp_path):
    model = tf.keras.Sequential([tf.keras.layers.Dense(2)])
    model.build((None, 3))
    model.optimizer = tf.keras.optimizers.Adam()
    model.optimizer.build(model.trainable_variables)
    assert [weight.shape for weight in model.get_weights()] == [(3, 2), (2,)]
    tf.train.Checkpoint(model=model).save(tmp_path / "ckpt")
    assert tf.train.load_checkpoint(tmp_path / "ckpt-1").has_tensor("model/optimizer/iterations")


def test_trainable_is_an_ordinary_attribute_of_a_plain_module():
    module = tf.Module()
    module.w = tf.Variable(1.0)
    module.trainable = False
    assert (module.trainable, len(module.trainable_variables)) == (False, 1)


def test_a_method_can_run_in_its_modules_name_scope():
    class Lazy(tf.Module):
        @tf.Module.with_name_scope
        def create(self):
            return tf.Variable(1.0, name="w")

    assert Lazy(name="lazy").create().name == "lazy/w:0"


def test_a_restored_value_waits_for_its_attribute(tmp_path):
    saved = tf.Module()
    saved.part = tf.train.Checkpoint(kernel=tf.Variable([1.0, 2.0]))
    path = tf.train.Checkpoint(saved).write(tmp_path / "ckpt")
    assert tf.train.list_variables(path) == [("part/kernel", [2])]

    later = tf.Module()
    status = tf.train.Checkpoint(later).restore(path)
    later.part = tf.Module()
    with pytest.raises(AssertionError, match="part/kernel"):
        status.assert_consumed()
    later.part.kernel = tf.Variable([0.0, 0.0])
    assert later.part.kernel.numpy().tolist() == [1, 2]
    status.assert_consumed()
