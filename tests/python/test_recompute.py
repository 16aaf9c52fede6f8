import numpy as np
import pytest
from support import assert_close, floats, in_every_mode, run_in, run_program

import tideflow as tf


@in_every_mode
def test_nests_and_keywords_pass_through(mode):
    scale = tf.Variable(3.0)

    @tf.recompute_grad
    def stage(parts, *, power, shift=0.0):
        """Its own words."""
        return {"y": parts["a"] ** power * scale + shift, "rest": (None, "text")}

    def run(x, shift):
        with tf.GradientTape() as tape:
            tape.watch([x, shift])
            result = stage({"a": x}, power=2, shift=shift)
        assert result["rest"] == (None, "text")
        return result["y"], tape.gradient(result["y"], [x, shift, scale])

    assert_close(run_in(mode, run, [1.0, 2.0], 0.5), [[3.5, 12.5], [[6, 12], 2, 5]])
    assert (stage.__name__, stage.__doc__) == ("stage", "Its own words.")


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_a_layer_is_built_once_and_drops_the_same_units_again(wrap):
    model = tf.keras.Sequential([tf.keras.layers.Dropout(0.5), tf.keras.layers.Dense(1)])
    x = tf.constant(floats(6, 40))
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = wrap(tf.recompute_grad(model))(x, training=True)
    of_x, of_kernel = tape.gradient(y, [x, model.weights[0]])
    # The model is linear, so each gradient gives the result back only under the same mask.
    assert 0 < np.count_nonzero(of_x) < 240
    assert_close(tf.reduce_sum(of_x * x, 1, keepdims=True), y)
    assert_close(tf.reduce_sum(of_kernel * model.weights[0]), tf.reduce_sum(y))


def test_it_decorates_a_method_and_keeps_masks():
    class Block(tf.keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.embedding = tf.keras.layers.Embedding(5, 2, mask_zero=True)

        @tf.recompute_grad
        def embed(self, ids):
            return self.embedding(ids)

    with tf.GradientTape():
        y = Block().embed(tf.constant([[3, 0]]))
    assert y._keras_mask.numpy().tolist() == [[True, False]]


def test_a_summary_is_written_once(tmp_path):
    def size_after(wrap, folder):
        def stage(x):
            tf.summary.scalar("x", x, step=1)
            return x * x

        x = tf.Variable(2.0)
        with tf.summary.create_file_writer(str(folder)).as_default():
            with tf.GradientTape() as tape:
                y = wrap(stage)(x)
            assert float(tape.gradient(y, x)) == 4
            tf.summary.flush()
        return sum(file.stat().st_size for file in folder.iterdir())

    assert size_after(tf.recompute_grad, tmp_path / "a") == size_after(lambda f: f, tmp_path / "b")


def test_an_eager_tape_holds_less_memory():
    program = """
        import tideflow as tf

        def block(x):
            for _ in range(16):
                x = tf.tanh(x)
            return x

        def peak_after(stage):
            x = tf.Variable(tf.ones([1 << 17]))
            with tf.GradientTape() as tape:
                y = x
                for _ in range(16):
                    y = stage(y)
            tape.gradient(y, x)
            # Not `getrusage`, whose peak starts at that of the parent process.
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])

        start = peak_after(tf.identity)
        print((peak_after(tf.recompute_grad(block)) - start) / (peak_after(block) - start))
    """
    assert float(run_program(program).stdout) < 0.3
