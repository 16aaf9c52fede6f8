"""What pipelines promise beyond TensorFlow's results, which the differential tests compare."""

import os

import numpy as np
import pytest

import tideflow as tf

Dataset = tf.data.Dataset
INT = tf.TensorSpec((), tf.int64)
pytestmark = pytest.mark.filterwarnings("ignore:take or skip follows a shuffle")


def values(elements):
    return [np.asarray(element).tolist() for element in elements]


def counting(calls, count=4):
    def generate():
        calls.append(1)
        yield from range(count)

    return Dataset.from_generator(generate, output_signature=INT)


def noisy(x):
    return x * 1000 + tf.random.uniform((), 0, 1000, tf.int64)


def test_shuffle_permutes_anew_even_if_later_stages_are_rebuilt():
    for seed in (None, 3):
        shuffled = Dataset.range(30).shuffle(30, seed=seed)
        first, second = (values(shuffled.batch(30))[0] for _ in range(2))
        assert sorted(first) == sorted(second) == list(range(30))
        assert first != second
        rounds = values(shuffled.repeat(2).batch(30))
        assert len({tuple(order) for order in [first, second, *rounds]}) == 4


def test_shuffles_of_one_seed_keep_rows_together():
    features = Dataset.from_tensor_slices(np.arange(20)).shuffle(7, seed=1)
    labels = Dataset.range(20).map(lambda x: -x).shuffle(7, seed=1)
    for _ in range(2):
        assert values(features) == [-label for label in values(labels)]
    assert all(x == -y for x, y in Dataset.zip(features, labels))


def test_shuffle_is_uniform_and_looks_no_further_than_its_buffer():
    orders = values(Dataset.from_tensor_slices([0, 1, 2]).shuffle(3, seed=0).repeat(3000).batch(3))
    _, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(counts) == 6
    assert np.all(np.abs(counts - 500) < 90)
    assert all(x < i + 5 for i, x in enumerate(values(Dataset.range(99).shuffle(5))))


def test_set_seed_decides_shuffles_and_random_maps():
    def run(seed):
        tf.random.set_seed(seed)
        dataset = Dataset.range(20).shuffle(20).map(noisy).prefetch(2)
        return values(dataset), values(dataset)

    assert run(1) == run(1) != run(2)
    first, second = run(1)
    assert sorted(first) != sorted(second)


def test_a_fixed_shuffle_splits_cleanly():
    fixed = Dataset.range(20).shuffle(20, reshuffle_each_iteration=False)
    assert values(fixed.take(5)) + values(fixed.skip(5)) == values(fixed) != list(range(20))


def test_random_numbers_repeat_unless_asked_not_to():
    fixed = Dataset.random(seed=4).take(5)
    assert values(fixed) == values(fixed) == values(Dataset.random(seed=4).take(5))
    assert len(set(values(fixed))) == 5
    varying = Dataset.random(seed=4, rerandomize_each_iteration=True).take(5)
    assert values(varying) != values(varying)


def test_map_is_traced_once_for_any_number_of_shapes():
    traces = []

    def total(x):
        traces.append(x.shape.as_list())
        return tf.reduce_sum(x * scale)

    scale = tf.Variable(np.int64(1))
    totals = Dataset.range(40).map(tf.range).map(total)
    scale.assign(2)
    assert values(totals) == [n * (n - 1) for n in range(40)]
    assert traces == [[None]]


def test_functions_that_need_data_are_called_for_each_element():
    rows = Dataset.range(1, 4).map(lambda n: np.ones(int(n), "float32"))
    assert rows.element_spec == tf.TensorSpec([None], tf.float32)
    assert values(rows) == [[1], [1, 1], [1, 1, 1]]
    assert values(Dataset.range(6).filter(lambda x: x > 1 and x < 4)) == [2, 3]
    assert Dataset.range(5).reduce(np.int64(0), lambda best, x: max(best, x % 4)) == 3


def test_a_generator_without_shapes_loses_no_element():
    once = iter([([1, 2], "a"), ([3], "b")])
    dataset = Dataset.from_generator(lambda: once, (tf.float32, tf.string))
    assert dataset.element_spec == (tf.TensorSpec([None]), tf.TensorSpec((), tf.string))
    assert [(x.tolist(), y) for x, y in dataset.as_numpy_iterator()] == [
        ([1, 2], b"a"),
        ([3], b"b"),
    ]


@pytest.mark.parametrize("in_file", [False, True])
def test_cache_keeps_only_whole_passes(tmp_path, in_file):
    calls = []
    cached = counting(calls).cache(tmp_path / "new" / "numbers" if in_file else "")
    assert values(cached.take(2)) == [0, 1]
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert values(cached) == values(cached) == [0, 1, 2, 3]
    assert len(calls) == 2


def test_cache_drops_a_pass_that_had_an_error():
    failures = [ValueError("once")]

    def flaky(x):
        if int(x) == 1 and failures:
            raise failures.pop()
        return x

    cached = Dataset.range(3).map(flaky).cache()
    iterator = iter(cached)
    next(iterator)
    with pytest.raises(ValueError, match="once"):
        next(iterator)
    assert values(iterator) == [2]
    assert values(cached) == [0, 1, 2]


def test_a_cache_file_is_reused_and_checked(tmp_path):
    def cached(first):
        rows = Dataset.range(first, 3).map(lambda n: (tf.range(n), tf.constant(["a", "\0b"])[:n]))
        return rows.cache(str(tmp_path / "rows"))

    expected = [([], []), ([0], [b"a"]), ([0, 1], [b"a", b"\0b"])]
    for first in (0, 2):
        assert [(x.tolist(), y.tolist()) for x, y in cached(first).as_numpy_iterator()] == expected
    with pytest.raises(ValueError, match="Delete it"):
        list(Dataset.range(3).cache(tmp_path / "rows"))
    file = tmp_path / "rows.cache"
    whole = file.read_bytes()
    for damaged in (whole[:-16], whole[:-20] + b"!" + whole[-19:], b"text"):
        file.write_bytes(damaged)
        with pytest.raises(tf.errors.DataLossError, match=r"rows\.cache"):
            list(cached(0))


def test_list_files(tmp_path):
    for name in ("b.txt", "a.txt", "c.csv"):
        (tmp_path / name).touch()
    expected = [os.fsencode(tmp_path / name) for name in ("a.txt", "b.txt", "c.csv")]
    patterns = [tmp_path / "*.txt", str(tmp_path / "[ac].*")]
    assert list(Dataset.list_files(patterns, shuffle=False).as_numpy_iterator()) == expected
    assert sorted(Dataset.list_files(tmp_path / "*").as_numpy_iterator()) == expected
    with pytest.raises(tf.errors.NotFoundError, match=r"\*\.png"):
        Dataset.list_files(tmp_path / "*.png")


def test_compiled_functions_advance_iterators_and_reduce_at_every_call():
    iterator = iter(Dataset.range(5).batch(2))
    total = tf.function(lambda it: tf.reduce_sum(next(it)))
    assert [total(iterator) for _ in range(3)] == [1, 5, 4]
    with pytest.raises(tf.errors.OutOfRangeError):
        total(iterator)

    @tf.function
    def digits(start):
        return Dataset.range(9).shuffle(9).reduce(start, lambda n, digit: n * 10 + digit)

    first, second = (str(int(digits(np.int64(9)))) for _ in range(2))
    assert first != second
    assert sorted(first) == sorted(second) == list("0123456789")


def test_what_a_graph_cannot_read_is_explained():
    for source in (Dataset.range(3), iter(Dataset.range(3))):
        with pytest.raises(tf.errors.FailedPreconditionError, match="Loop outside"):
            tf.function(lambda elements: sum(elements))(source)
    with pytest.raises(tf.errors.FailedPreconditionError, match="Make it outside"):
        tf.function(lambda x: Dataset.from_tensors(x).get_single_element(), autograph=False)(
            tf.ones(2)
        )


def generated(*elements, spec=INT):
    return list(Dataset.from_generator(lambda: iter(elements), output_signature=spec))


THREE = Dataset.range(3)
MISTAKES = [
    (lambda: Dataset.from_tensor_slices(([1, 2], [1])), ValueError, "number of rows"),
    (lambda: Dataset.from_tensor_slices(1), ValueError, "scalar has no rows"),
    (lambda: Dataset.range(1, 2, 0), ValueError, "step"),
    (lambda: Dataset.zip((THREE, [1])), TypeError, "Dataset"),
    (lambda: Dataset.from_generator(iter([]), tf.int32), TypeError, "function"),
    (lambda: Dataset.from_generator(list), TypeError, "output_signature"),
    (lambda: generated([1, 2]), ValueError, r"int64\[2\] where"),
    (lambda: generated((1, 2, 3), spec=(INT, INT)), TypeError, "structure"),
    (lambda: THREE.batch(0), ValueError, "batch_size"),
    (lambda: list(THREE.map(tf.range).batch(2)), ValueError, "padded_batch"),
    (lambda: list(THREE.map(tf.range).padded_batch(3, [1])), ValueError, "does not fit"),
    (lambda: THREE.padded_batch(2, padding_values=0.5), TypeError, "0.5"),
    (lambda: THREE.window(2).batch(2), TypeError, "flat_map"),
    (lambda: THREE.shuffle(0), ValueError, "buffer_size"),
    (lambda: THREE.shard(2, 2), ValueError, "index"),
    (lambda: THREE.take(-2), ValueError, "count"),
    (lambda: THREE.filter(lambda x: x), TypeError, "bool scalar"),
    (lambda: THREE.flat_map(lambda x: x), TypeError, "must return a dataset"),
    (lambda: THREE.map(lambda x, y: x), TypeError, "missing 1 required"),
    (lambda: THREE.map(lambda x: next(iter([]))), RuntimeError, "StopIteration"),
    (lambda: list(THREE.map(lambda x: 1.0 if x.numpy() else 1)), TypeError, "float32"),
    (lambda: THREE.concatenate(THREE.batch(1)), ValueError, "where the other"),
    (lambda: THREE.reduce(0.0, lambda state, x: x), TypeError, "state of float32"),
    (lambda: THREE.get_single_element(), ValueError, "more than one"),
    (lambda: len(THREE.repeat()), TypeError, "infinite"),
    (lambda: len(THREE.filter(lambda x: x > 0)), TypeError, "unknown"),
]


@pytest.mark.parametrize(("action", "error", "words"), MISTAKES)
def test_mistakes_are_named(action, error, words):
    with pytest.raises(error, match=words):
        action()


def test_options_are_hints_and_others_are_named():
    options = tf.data.Options()
    options.deterministic = False
    options.threading.private_threadpool_size = 2
    dataset = tf.data.Dataset.range(3).map(lambda x: x * 2).with_options(options)
    assert list(dataset.as_numpy_iterator()) == [0, 2, 4]
    with pytest.raises(AttributeError, match="experimental_slack"):
        options.experimental_slack = True
    with pytest.raises(TypeError, match="Options"):
        dataset.with_options({})
