"""Whatever a program drops is freed, cycles included."""

import gc
import weakref

import pytest
from support import run_program

import tideflow as tf
from tideflow.keras import layers


class Network(tf.keras.Model):
    """Refers to itself in each way that programs do."""

    def __init__(self, directory):
        super().__init__()
        self.body = tf.keras.Sequential([layers.Dense(4, self.activate), layers.Dense(1)])
        self.optimizer = tf.keras.optimizers.Adam()
        self.predict = tf.function(self.__call__)
        self.manager = tf.train.CheckpointManager(tf.train.Checkpoint(model=self), directory, 1)

    def activate(self, x):
        return tf.tanh(x)

    def call(self, x):
        return self.body(x)

    @tf.function
    def train(self, x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(self(x) ** 2)
        self.optimizer.minimize(loss, self.trainable_variables, tape)
        return loss


def test_rebuilding_a_model_100_times_keeps_its_keys_and_frees_it(tmp_path):
    x, keys, parts, object_counts = tf.ones([2, 3]), set(), [], []
    for turn in range(100):
        model = Network(tmp_path)
        model.train(x)
        model.predict(x)
        keys.add(tuple(model.manager.checkpoint.named_variables()))
        parts = [weakref.ref(part) for part in (model, *model.submodules)]
        del model
        if turn % 33 == 0:
            gc.collect()
            assert [part() for part in parts] == [None] * len(parts)
            object_counts.append(len(gc.get_objects()))
    assert len(keys) == 1
    assert "model/optimizer/slots/momentum/model/body/layers/0/kernel" in keys.pop()
    assert object_counts[-1] - object_counts[1] < 30


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
def test_compiled_functions_hold_owners_and_arguments_weakly():
    class Owner(tf.Module):
        @tf.function
        def __call__(self):
            return self.w + 1

    apply = tf.function(lambda owner: owner())
    for value in range(4):
        owner = Owner()
        owner.w = tf.Variable(value)
        assert apply(owner) == value + 1
        alive = weakref.ref(owner)
        del owner
        assert alive() is None


def test_a_cycle_through_a_cached_argument_is_collected():
    class Holder:
        def method(self):
            return 1

    holder = Holder()
    holder.function = tf.function(lambda method: method())
    assert holder.function(holder.method) == 1
    alive = weakref.ref(holder)
    del holder
    gc.collect()
    assert alive() is None


def test_a_cycle_through_a_tape_is_collected():
    def record():
        x = tf.Variable(1.0)
        with tf.GradientTape(persistent=True) as tape:
            y = tf.custom_gradient(lambda x: (x, lambda upstream: tape and 2 * upstream))(x)
        gc.collect()
        assert tape.gradient(y, x) == 2
        return weakref.ref(tape)

    alive = record()
    gc.collect()
    assert alive() is None


def test_a_layer_outlives_its_last_python_name():
    class Shift(layers.Layer):
        def call(self, x):
            return x + self.amount

    model = tf.keras.Sequential([Shift()])
    model.layers[0].amount = 2
    gc.collect()
    assert model(tf.constant(1)) == 3


def test_nothing_is_reported_as_leaked_at_exit(tmp_path):
    program = f"""
        import numpy as np
        import tideflow as tf

        class Model(tf.keras.Model):
            def __init__(self):
                super().__init__()
                self.body = tf.keras.Sequential([tf.keras.layers.Dense(1, lambda x: x + offset)])

            @tf.function
            def call(self, x):
                return self.body(x)

        offset = tf.constant(np.frombuffer(bytes(4), np.float32))
        model, optimizer = Model(), tf.keras.optimizers.Adam()
        tf.summary.create_file_writer({str(tmp_path)!r}).set_as_default(optimizer.iterations)
        with tf.GradientTape(persistent=True) as tape:
            loss = tf.reduce_sum(model(tf.ones([1, 2])))
        optimizer.minimize(loss, model.trainable_variables, tape)
        tf.summary.scalar("loss", loss)
    """
    assert run_program(program, "-X", "dev").stderr == ""
