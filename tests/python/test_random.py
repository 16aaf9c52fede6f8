import numpy as np
import pytest
from support import assert_close

import tideflow as tf

N = 20_000
LOGITS = np.log([[0.25, 0.75]])


@pytest.mark.parametrize(
    ("name", "arguments", "mean", "std"),
    [
        ("uniform", {"shape": [N], "minval": 1, "maxval": 3}, 2, 3**-0.5),
        ("uniform", {"shape": [N], "maxval": 2, "dtype": tf.int32}, 0.5, 0.5),
        ("normal", {"shape": [N], "mean": 1.0, "stddev": 0.5, "dtype": tf.float64}, 1, 0.5),
        ("truncated_normal", {"shape": [N], "mean": -1.0}, -1, 0.8796),
        ("categorical", {"logits": LOGITS, "num_samples": N}, 0.75, 0.433),
        ("dropout", {"x": np.ones(N), "rate": 0.2}, 1, 0.5),
    ],
)
def test_draws_have_their_moments(name, arguments, mean, std):
    tf.random.set_seed(0)
    stateless = getattr(tf.random, f"stateless_{name}")
    for draw in (getattr(tf.random, name)(**arguments), stateless(**arguments, seed=[1, 2])):
        assert_close([draw.numpy().mean(), draw.numpy().std()], [mean, std], 0.02)


def test_shuffles_permute_rows():
    rows = np.arange(50)
    for shuffled in (tf.random.shuffle(rows, seed=1), tf.random.stateless_shuffle(rows, [1, 2])):
        assert sorted(shuffled.numpy()) == list(rows) != list(shuffled.numpy())


def test_a_compiled_function_draws_what_eager_code_would():
    tf.random.set_seed(3)
    eager = [tf.random.normal([4]) for _ in range(2)]
    draw = tf.function(lambda: tf.random.normal([4]))
    tf.random.set_seed(3)
    assert_close([draw(), draw()], eager, 0)
    assert not np.array_equal(*eager)


def test_one_call_seeds_numpy_too():
    draws = []
    for _ in range(2):
        tf.keras.utils.set_random_seed(5)
        draws.append((np.random.rand(), tf.random.uniform([])))  # noqa: NPY002
    assert draws[0] == draws[1]


def test_a_checkpoint_resumes_a_generator(tmp_path):
    generator = tf.random.Generator.from_seed(1)
    generator.uniform([3])
    path = tf.train.Checkpoint(generator=generator).write(tmp_path / "state")
    other = tf.random.Generator.from_non_deterministic_state()
    tf.train.Checkpoint(generator=other).restore(path)
    assert_close(other.normal([3]), generator.normal([3]), 0)


def test_a_generator_can_stand_in_for_the_default_stream():
    generator = tf.random.Generator.from_seed(1)
    with generator.as_default():
        first = tf.random.truncated_normal([3])
    generator.reset_from_seed(1)
    assert_close(generator.truncated_normal([3]), first, 0)
    a, b = generator.split(2)
    assert not np.array_equal(a.normal([3]), b.normal([3]))
