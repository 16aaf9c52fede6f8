"""The same pipelines under TensorFlow and Tideflow: elements, specs and cardinalities."""

import collections

import numpy as np
import pytest
from reference import agree

Point = collections.namedtuple("Point", ["x", "y"])
TABLE = np.arange(14, dtype="float32").reshape(7, 2)
WORDS = ["a", "bb", "", "dddd", "e", "ff", "g"]


def ragged(tf, d):
    return d.range(1, 6).map(lambda n: tf.fill([n], n))


def pairs():
    for n in range(4):
        yield n, {"v": [0.5] * n, "w": "x" * n}


def pair_spec(tf):
    return tf.TensorSpec((), "int32"), {
        "w": tf.TensorSpec((), "string"),
        "v": tf.TensorSpec([None], "float32"),
    }


def windows(d, *args, **kwargs):
    return d.range(8).window(*args, **kwargs).flat_map(lambda w: w.batch(9))


PIPELINES = {
    "slices": lambda tf, d: d.from_tensor_slices((TABLE, {"b": WORDS, "a": np.arange(7)})),
    "slices of lists": lambda tf, d: d.from_tensor_slices([[1, 2], [3, 4]]),
    "slices of float64": lambda tf, d: d.from_tensor_slices(np.ones((2, 3))).batch(5),
    "no slices": lambda tf, d: d.from_tensor_slices(TABLE[:0]).repeat().batch(2),
    "named tuple": lambda tf, d: d.from_tensor_slices(Point([1, 2], [3, 4])).map(lambda p: p.y),
    "tensors": lambda tf, d: d.from_tensors((TABLE, 3, "text", None)).repeat(2),
    "range": lambda tf, d: d.range(9, -4, -3),
    "empty range": lambda tf, d: d.range(3, 1),
    "float range": lambda tf, d: d.range(1, 5, 2, output_type=tf.float32),
    "counter": lambda tf, d: d.counter(5, -2, dtype=tf.int32).take(3),
    "generator": lambda tf, d: d.from_generator(pairs, output_signature=pair_spec(tf)),
    "generator with args": lambda tf, d: d.from_generator(
        lambda n, s: ((i, s) for i in range(n)), (tf.int64, tf.string), ((), ()), args=(3, "s")
    ),
    "generator of other dtypes": lambda tf, d: d.from_generator(
        lambda: [(1.0, True), (np.float64(2), tf.constant(3))], (tf.int32, tf.float32), ((), ())
    ),
    "zip": lambda tf, d: d.zip((d.range(3), {"k": d.counter()})),
    "zip by position": lambda tf, d: d.zip(d.range(3), d.range(9).filter(lambda x: x > 6)),
    "map": lambda tf, d: d.from_tensor_slices((TABLE, WORDS)).map(
        lambda x, w: {"sum": tf.reduce_sum(x), "word": w, "one": 1},
        num_parallel_calls=tf.data.AUTOTUNE,
    ),
    "map to a list": lambda tf, d: d.range(3).map(lambda x: [x, [x, x]]),
    "map of batches": lambda tf, d: d.from_tensor_slices(TABLE).batch(3).map(lambda x: x[:, :1]),
    "map with if": lambda tf, d: d.range(5).map(lambda x: x * 10 if x > 2 else -x),
    "filter": lambda tf, d: d.from_tensor_slices((TABLE, WORDS)).filter(lambda x, w: w != "e"),
    "take_while": lambda tf, d: d.range(9).take_while(lambda x: x % 5 < 3),
    "batch": lambda tf, d: d.from_tensor_slices((TABLE, WORDS)).batch(3),
    "full batches": lambda tf, d: d.range(8).batch(3, drop_remainder=True),
    "batches across passes": lambda tf, d: d.from_tensor_slices(WORDS).repeat(3).batch(5),
    "batches of a span": lambda tf, d: d.from_tensor_slices(TABLE).skip(1).take(5).batch(2),
    "padded": lambda tf, d: ragged(tf, d).padded_batch(2),
    "padded to a shape": lambda tf, d: ragged(tf, d).padded_batch(2, 6, np.int64(-1), True),
    "padded nests": lambda tf, d: d.from_generator(
        pairs, output_signature=pair_spec(tf)
    ).padded_batch(3, ([], {"v": [4], "w": []}), (0, {"v": 9.0, "w": ""})),
    "padded strings": lambda tf, d: (
        d.range(3).map(lambda n: tf.constant(WORDS)[:n]).padded_batch(3, padding_values="?")
    ),
    "unbatch": lambda tf, d: ragged(tf, d).unbatch(),
    "unbatch of known size": lambda tf, d: d.from_tensors(TABLE).unbatch(),
    "take all": lambda tf, d: d.range(3).take(-1).take(7),
    "skip all": lambda tf, d: d.range(3).skip(7),
    "skip batches": lambda tf, d: d.range(7).batch(3).repeat(3).skip(4),
    "shard": lambda tf, d: d.range(11).shard(3, 2),
    "skip in a shard": lambda tf, d: d.range(11).shard(3, 1).skip(2),
    "concatenate": lambda tf, d: d.from_tensors(TABLE).concatenate(d.from_tensors(TABLE[:2])),
    "enumerate": lambda tf, d: d.from_tensor_slices(WORDS).enumerate(5).skip(2),
    "cache": lambda tf, d: d.range(4).cache().repeat(2).prefetch(1),
    "flat_map": lambda tf, d: d.from_tensor_slices(TABLE).flat_map(d.from_tensor_slices).skip(3),
    "flat_map of ranges": lambda tf, d: d.range(4).flat_map(d.range),
    "flat_map with a closure": lambda tf, d: d.range(3).flat_map(
        lambda x: d.range(2).map(lambda y: 10 * x + y)
    ),
    "interleave": lambda tf, d: d.range(6).interleave(
        lambda n: d.from_tensors(n).repeat(n), cycle_length=3, block_length=2
    ),
    "skip in an interleave": lambda tf, d: d.range(6).interleave(d.range, cycle_length=4).skip(5),
    "window": lambda tf, d: windows(d, 3),
    "sliding window": lambda tf, d: windows(d, 3, shift=1, drop_remainder=True),
    "strided window": lambda tf, d: windows(d, 3, shift=2, stride=2),
    "window with gaps": lambda tf, d: windows(d, 2, shift=5),
    "window of pairs": lambda tf, d: (
        d.from_tensor_slices((TABLE, WORDS))
        .window(2, 1, drop_remainder=True)
        .flat_map(lambda x, w: d.zip((x.batch(2, True), w.batch(2))))
    ),
    "window sums": lambda tf, d: (
        d.range(7).window(3).map(lambda w: w.reduce(np.int64(0), lambda a, b: a + b))
    ),
    "apply": lambda tf, d: d.range(5).apply(lambda ds: ds.batch(2)),
    "shuffle of one": lambda tf, d: d.range(5).shuffle(1),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_pipeline(name):
    def program(tf):
        dataset = PIPELINES[name](tf, tf.data.Dataset)
        specs = [s for s in tf.nest.flatten(dataset.element_spec) if hasattr(s, "dtype")]
        described = [f"{spec.dtype.name}{spec.shape.as_list()}" for spec in specs]
        # TensorFlow counts some flat maps by running them.
        count = -2 if "flat_map" in name or "window" in name else int(dataset.cardinality())
        return [list(dataset), described, count]

    agree(program)


@pytest.mark.parametrize("options", [(3,), (3, 2, 2), (3, 2, 2, True), (9, 1, 1, True)])
def test_number_of_windows(options):
    agree(lambda tf: len(tf.data.Dataset.range(8).window(*options)))


def test_reduce_folds_a_training_step():
    def program(tf):
        weights = tf.Variable([1.0, -1.0])

        def step(state, batch):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(tf.reduce_sum(batch * weights, 1) - 1))
            weights.assign_sub(0.001 * tape.gradient(loss, weights))
            return {"steps": state["steps"] + 1, "loss": state["loss"] + loss}

        batches = tf.data.Dataset.from_tensor_slices(TABLE).batch(3)
        start = {"loss": 0.0, "steps": 0}
        return batches.reduce(start, step), batches.take(0).reduce(start, step), weights

    agree(program)
