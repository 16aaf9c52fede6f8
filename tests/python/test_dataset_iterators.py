"""Iterators: their saved state, their errors, their threads and their lifetimes."""

import gc
import json
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import tideflow as tf

Dataset = tf.data.Dataset
INT = tf.TensorSpec((), tf.int64)


def values(elements):
    return [np.asarray(element).tolist() for element in elements]


def run_program(source, *arguments):
    header = "import json, sys, time\nimport tideflow as tf\nDataset = tf.data.Dataset\n"
    command = [sys.executable, "-c", header + source, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def noisy(x):
    return x * 1000 + tf.random.uniform((), 0, 1000, tf.int64)


def rows():
    return Dataset.from_tensor_slices(np.arange(7))


PIPELINES = {
    "rows": lambda: rows().shuffle(4).repeat(3).batch(2).prefetch(3),
    "random map": lambda: Dataset.range(7).map(noisy).shuffle(3).map(noisy).batch(2).repeat(2),
    "eager map": lambda: rows().map(lambda x: noisy(x) if x > 2 else x).repeat(2),
    "fixed order": lambda: rows().shuffle(7, reshuffle_each_iteration=False).repeat(2),
    "seeded": lambda: rows().shuffle(7, seed=1).repeat(3).shard(2, 1),
    "cache": lambda: rows().map(noisy).shuffle(7).cache().repeat(3).prefetch(2),
    "filter": lambda: rows().repeat(3).filter(lambda x: tf.random.uniform(()) < 0.7).batch(2),
    "generator": lambda: (
        Dataset.from_generator(lambda: range(5), output_signature=INT).shuffle(3).repeat(2)
    ),
    "interleave": lambda: (
        rows().shuffle(7).interleave(lambda n: Dataset.range(n).shuffle(9).map(noisy), 3)
    ),
    "combined": lambda: (
        Dataset.zip(rows().shuffle(7), Dataset.random())
        .map(tf.add)
        .concatenate(rows().shuffle(7).batch(3).unbatch())
        .window(3, 2)
        .flat_map(lambda window: window.batch(3))
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_a_restored_iterator_goes_on_from_every_position(name):
    iterator = iter(PIPELINES[name]())
    states, elements = [iterator.state_dict()], []
    for element in iterator:
        elements += values([element])
        states.append(iterator.state_dict())
    other = iter(PIPELINES[name]())
    for position, state in enumerate(states):
        other.load_state_dict(state)
        assert values(other) == elements[position:]


def test_a_position_is_exact_after_elements_that_raised():
    def checked(x):
        if x % 7 == 3:
            raise KeyError(int(x))
        return x

    def survivors(iterator):
        while True:
            try:
                yield next(iterator).numpy().tolist(), iterator.state_dict()
            except KeyError:
                continue
            except StopIteration:
                return

    dataset = Dataset.range(14).map(checked).batch(2).prefetch(2)
    batches, states = zip(*survivors(iter(dataset)), strict=True)
    assert batches == ([0, 1], [4, 5], [6, 7], [8, 9], [11, 12], [13])
    other = iter(dataset)
    for done, state in enumerate(states, 1):
        other.load_state_dict(state)
        assert tuple(batch for batch, _ in survivors(other)) == batches[done:]


def test_a_position_in_interleaved_files_is_restored(tmp_path):
    for part in range(3):
        (tmp_path / f"{part}.csv").write_text("x\n" + "".join(f"{part}{i}\n" for i in range(5)))

    def pipeline():
        files = Dataset.list_files(tmp_path / "*.csv")
        tables = files.interleave(lambda path: tf.data.stream_csv(path, dtype=tf.int64), 2)
        return tables.shuffle(4).map(noisy).repeat(2).batch(4).prefetch(2)

    iterator, other = iter(pipeline()), iter(pipeline())
    steps = [(element.numpy().tolist(), iterator.state_dict()) for element in iterator]
    batches, states = zip(*steps, strict=True)
    found = sorted(np.concatenate(batches).ravel() // 1000)
    assert found == sorted([10 * part + i for part in range(3) for i in range(5)] * 2)
    for done, state in enumerate(states, 1):
        other.load_state_dict(state)
        assert tuple(values(other)) == batches[done:]


def test_a_new_process_continues_this_epoch_and_the_next(tmp_path):
    program = """
noise = lambda x: x * 100 + tf.random.uniform((), 0, 100, tf.int64)
dataset = Dataset.range(9).shuffle(9).map(noise).repeat(2).batch(2).prefetch(4)
iterator = dataset.as_numpy_iterator()
checkpoint = tf.train.Checkpoint(iterator=iterator)
if sys.argv[2] == "save":
    for _ in range(3):
        next(iterator)
    checkpoint.write(sys.argv[1])
else:
    checkpoint.restore(sys.argv[1])
print(json.dumps([x.tolist() for x in [*iterator, *dataset.as_numpy_iterator()]]))
"""
    saved = run_program(program, tmp_path / "state", "save")
    assert len(json.loads(saved)) == 6 + 9
    assert run_program(program, tmp_path / "state", "restore") == saved


def test_restoring_skips_without_computing():
    calls = tf.Variable(0)

    def count(x):
        calls.assign_add(1)
        return x

    iterator = iter(Dataset.range(10).map(count).batch(5).repeat())
    state = iterator.state_dict()
    iterator.load_state_dict({**state, "position": np.array([0, 0, 10**15 + 1, 0])})
    assert values([next(iterator)]) == [[5, 6, 7, 8, 9]]
    assert calls.numpy() == 5


def test_restoring_a_shuffle_computes_only_its_buffer():
    seen = []

    def note(x):
        seen.append(x.numpy())
        return x

    iterator = iter(Dataset.range(100).map(note).shuffle(5))
    for _ in range(60):
        next(iterator)
    state, expected = iterator.state_dict(), values(iterator)
    iterator.load_state_dict(state)
    seen.clear()
    assert values(iterator) == expected
    assert sorted(seen) == sorted(expected)


def test_a_position_beyond_the_end_is_refused():
    longer, shorter = iter(Dataset.range(5)), iter(Dataset.range(2))
    list(longer)
    shorter.load_state_dict(longer.state_dict())
    with pytest.raises(ValueError, match="after 5 elements, but the dataset has only 2"):
        next(shorter)


def test_one_warning_says_that_a_split_leaks():
    program = """
import warnings
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    Dataset.range(9).shuffle(9, reshuffle_each_iteration=False).take(3)
    Dataset.range(9).take(3).shuffle(9).cache().skip(1)
    print(len(caught))
    shuffled = Dataset.range(9).shuffle(9).map(lambda x: x + 1)
    shuffled.take(3), shuffled.skip(3)
    print(len(caught), "leaks" in str(caught[0].message))
"""
    assert run_program(program).split() == ["0", "1", "True"]


class Broken(Exception):
    pass


def break_at_two(x):
    if x == 2:
        raise Broken("two")
    return x


FAILING = {
    "generator": lambda: Dataset.from_generator(
        lambda: map(break_at_two, range(4)), output_signature=INT
    ),
    "map": lambda: Dataset.range(4).map(break_at_two),
    "py_function": lambda: Dataset.range(4).map(lambda x: tf.py_function(break_at_two, [x], INT)),
    "zip": lambda: Dataset.zip(Dataset.range(4).map(break_at_two), rows()).map(lambda _, y: y),
}


@pytest.mark.parametrize("buffer_size", [0, 3])
@pytest.mark.parametrize("name", FAILING)
def test_an_exception_arrives_at_its_element(name, buffer_size):
    iterator = iter(FAILING[name]().prefetch(buffer_size))
    assert values([next(iterator), next(iterator)]) == [0, 1]
    with pytest.raises(Broken, match="two"):
        next(iterator)
    assert values(iterator) == [3]
    with pytest.raises(tf.errors.OutOfRangeError):
        iterator.get_next()


def test_prefetch_works_ahead_on_another_thread_and_stops_when_dropped():
    threads, ahead, closed = set(), threading.Event(), threading.Event()

    def generate():
        try:
            for n in range(100):
                threads.add(threading.get_ident())
                if n == 2:
                    ahead.set()
                yield n
        finally:
            closed.set()

    iterator = iter(Dataset.from_generator(generate, output_signature=INT).prefetch(2))
    assert next(iterator) == 0
    assert ahead.wait(60)
    assert threading.get_ident() not in threads
    assert not closed.is_set()
    del iterator
    assert closed.wait(60)


def test_interrupts_and_exit_with_live_threads():
    program = """
import itertools, os, signal, threading

def from_python(generate):
    return Dataset.from_generator(generate, output_signature=tf.TensorSpec((), tf.int64))

def blocked():
    yield 0
    threading.Event().wait()

def spinning():
    yield 0
    while True:
        pass

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
never = Dataset.counter().filter(lambda x: x < 1)
datasets = [never, *map(from_python, (blocked, itertools.count, spinning))]
live = [iter(dataset.prefetch(2)) for dataset in datasets]
for iterator in live:
    next(iterator)
for iterator in (*live[:2], iter(never.skip(1))):
    try:
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        next(iterator)
    except KeyboardInterrupt:
        print("interrupted")
del live[1]
"""
    assert run_program(program).split() == ["interrupted"] * 3


def test_an_object_that_holds_its_own_pipeline_is_collected():
    class Loader:
        def __init__(self):
            whole = Dataset.from_generator(self.generate, output_signature=INT).map(self.check)
            self.parts = whole.take(2), whole.skip(2).flat_map(self.expand)
            self.iterator = iter(Dataset.zip(self.parts))
            next(self.iterator)

        def generate(self):
            yield from range(5)

        def check(self, x):
            return x if x >= 0 else -x

        def expand(self, x):
            return Dataset.range(x)

    loader = weakref.ref(Loader())
    gc.collect()
    assert loader() is None


def test_an_iterator_keeps_its_functions_alive():
    def inner(n):
        return Dataset.from_generator(range, output_signature=INT, args=[n])

    iterator = iter(Dataset.range(4).flat_map(inner).map(lambda x: int(x) + 1))
    first = next(iterator)
    gc.collect()
    assert values([first, *iterator]) == [1, 1, 2, 1, 2, 3]


def test_a_long_chain_runs_and_is_freed():
    def step(x):
        return x + 1

    dataset = Dataset.range(2)
    for _ in range(500):
        dataset = dataset.map(step)
    assert values(dataset) == [500, 501]
    function = weakref.ref(step)
    del dataset, step
    assert function() is None
