"""Shows how Tideflow's time and memory grow with the length of a loop.

usage: scaling.py [CASE ...]
Every figure comes from a fresh process. Memory is the growth of its peak since the import.
"""

import json
import resource
import subprocess
import sys
import time

import numpy as np

import tideflow as tf

LENGTHS = (100, 1_000, 10_000)
BATCH, UNITS = 16, 64


def sequence(steps):
    values = np.random.default_rng(0).standard_normal((steps, BATCH, UNITS), np.float32)
    return tf.constant(values)


def rnn():
    """Trains a recurrent cell."""
    w, u = (tf.Variable(np.eye(UNITS, dtype=np.float32) / 2) for _ in range(2))
    optimizer = tf.keras.optimizers.Adam()

    def step(x):
        with tf.GradientTape() as tape:
            states = tf.scan(lambda h, x: tf.tanh(x @ w + h @ u), x, tf.zeros((BATCH, UNITS)))
            loss = tf.reduce_mean(states * states)
        optimizer.apply_gradients(zip(tape.gradient(loss, [w, u]), [w, u]))
        return loss

    return step


def with_gradient(loss_of):
    def step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = loss_of(x)
        return tf.reduce_sum(tape.gradient(loss, x))

    return step


def indexed(size_of, read):
    """Fills an array backwards, each element from one that was written long before."""

    def loss(x):
        size = size_of(x)

        def body(t, array):
            earlier = read(array, size - 1 - t // 2, t)
            return t + 1, array.write(size - 1 - t, tf.tanh(x[t] + earlier))

        array = tf.TensorArray(tf.float32, size=size, element_shape=(BATCH, UNITS),
                               clear_after_read=False)
        _, array = tf.while_loop(lambda t, _: t < size, body, (0, array))
        return tf.reduce_sum(array.stack())

    return with_gradient(loss)


def read_always(array, index, _step):
    return array.read(index)


def read_if_odd(array, index, step):
    return tf.cond(step % 2 == 1, lambda: array.read(index), lambda: tf.zeros((BATCH, UNITS)))


def counted_size(x):
    """The length, as a tensor that is only known when the function runs."""
    return tf.reduce_sum(tf.cast(tf.math.is_finite(x[:, 0, 0]), tf.int32))


def growing():
    """Appends to an array until the data say stop."""

    def loss(x):
        def body(t, left, h, array):
            h = tf.tanh(x[t] + h)
            return t + 1, left - tf.cast(tf.reduce_max(h) <= 1, tf.int32), h, array.write(t, h)

        start = (0, counted_size(x), x[0], tf.TensorArray(tf.float32, dynamic_size=True, size=0))
        *_, array = tf.while_loop(lambda _, left, *__: left > 0, body, start)
        return tf.reduce_sum(array.stack())

    return with_gradient(loss)


CASES = {
    "rnn": rnn,
    "array": lambda: indexed(lambda x: x.shape[0], read_always),
    "array_tensor_size": lambda: indexed(counted_size, read_always),
    "array_under_cond": lambda: indexed(lambda x: x.shape[0], read_if_odd),
    "growing_array": growing,
}


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure_length(case, steps):
    """The best time of a call in milliseconds, and the memory."""
    before = peak_mb()
    step, x = tf.function(CASES[case]()), sequence(int(steps))
    times = []
    for _ in range(6):
        start = time.perf_counter()
        step(x).numpy()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times), peak_mb() - before


def measure_many_lengths():
    """The memory after calls with 100 and with 500 different lengths, none above 500."""
    before = peak_mb()
    step = tf.function(rnn(), input_signature=[tf.TensorSpec((None, BATCH, UNITS))])
    memory = []
    for steps in 1 + np.random.default_rng(0).permutation(500):
        step(sequence(steps))
        memory.append(peak_mb() - before)
    return memory[99], memory[-1]


def in_fresh_process(measure, *arguments):
    call = f"import json, scaling; print(json.dumps(scaling.{measure.__name__}(*{arguments!r})))"
    setup = f"import sys; sys.path.insert(0, {sys.path[0]!r}); "
    return json.loads(subprocess.check_output([sys.executable, "-B", "-c", setup + call]))


def main(*cases):
    print(f"{'steps':18}" + "".join(f"{steps:>22,}" for steps in LENGTHS))
    for case in cases or CASES:
        figures = (in_fresh_process(measure_length, case, steps) for steps in LENGTHS)
        print(f"{case:18}" + "".join(f"{ms:10.2f} ms {mb:5.0f} MB" for ms, mb in figures))
    if not cases:
        early, late = in_fresh_process(measure_many_lengths)
        print(f"rnn after 100 different lengths: {early:.0f} MB; after 500: {late:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
