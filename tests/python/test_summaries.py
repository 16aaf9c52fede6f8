"""`tf.summary`, read back by TensorBoard."""

import contextlib
import io
import subprocess
import sys
import time
import wave
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from logs import loaded, numbers, points, steps, tags
from PIL import Image
from support import floats, in_every_mode, run_in, run_program
from tensorboard.plugins.hparams import metadata as hparams_metadata

import tideflow as tf
from tideflow import summary


@contextlib.contextmanager
def logging_to(folder, step=0):
    with summary.create_file_writer(folder).as_default(step):
        yield


@in_every_mode
def test_each_kind_comes_back(mode, tmp_path):
    def log(pixels, sound):
        summary.histogram("spread", tf.constant([0.0, 1, 1, 4]), buckets=2)
        summary.image("picture", pixels, max_outputs=2)
        summary.audio("sound", sound, 8000)
        summary.text("note", "**naïve**", description="A remark")

    pixels = np.linspace(-0.5, 1.5, 3 * 2 * 4 * 3, dtype=np.float32).reshape(3, 2, 4, 3)
    with logging_to(tmp_path, 5):
        run_in(mode, log, pixels, np.array([[[0.0], [0.5], [-2.0]]], np.float32))

    [(step, buckets)] = points(tmp_path, "spread")
    assert (step, buckets.tolist()) == (5, [[0, 2, 3], [2, 4, 1]])
    [(_, (width, height, *files))] = points(tmp_path, "picture")
    assert (width, height) == (b"4", b"2")
    decoded = [np.asarray(Image.open(io.BytesIO(file))) for file in files]
    np.testing.assert_allclose(decoded, 255 * pixels[:2].clip(0, 1), atol=1)
    [(_, [file])] = points(tmp_path, "sound")
    with wave.open(io.BytesIO(file)) as clip:
        assert clip.getframerate() == 8000
        assert np.frombuffer(clip.readframes(9), np.int16).tolist() == [0, 16384, -32767]
    assert points(tmp_path, "note")[0][1].item().decode() == "**naïve**"
    events = loaded(tmp_path)
    assert events.SummaryMetadata("note").summary_description == "A remark"
    plugins = {tag: events.SummaryMetadata(tag).plugin_data.plugin_name for tag in tags(tmp_path)}
    assert plugins == {
        "spread": "histograms",
        "picture": "images",
        "sound": "audio",
        "note": "text",
    }


def test_hyper_parameters(tmp_path):
    with logging_to(tmp_path):
        summary.hparams({"rate": 0.5, "cell": "gru", "tied": False, "units": np.int64(8)}, "first")
    content = loaded(tmp_path).PluginTagToContent("hparams")["_hparams_/session_start_info"]
    start = hparams_metadata.parse_session_start_info_plugin_data(content)
    values = {name: getattr(v, v.WhichOneof("kind")) for name, v in start.hparams.items()}
    assert values == {"rate": 0.5, "cell": "gru", "tied": False, "units": 8}
    assert start.group_name == "first"


def test_a_graph_has_its_scopes_and_loops(tmp_path):
    @tf.function
    def running_sums(x):
        with tf.name_scope("sums"):
            return tf.scan(lambda total, row: tf.tanh(total + row), x)

    with logging_to(tmp_path):
        summary.graph(running_sums, tf.zeros([3, 2]))
    nodes = {node.name: node for node in loaded(tmp_path).Graph().node}
    assert any(name.startswith("sums/") and "loop/" in name and "tanh" in name for name in nodes)
    assert {source.split(":")[0] for node in nodes.values() for source in node.input} <= set(nodes)


@in_every_mode
def test_summaries_of_one_step_merge(mode, tmp_path):
    def per_query(scores):
        summary.histogram("scores", scores)
        summary.scalar("best", tf.reduce_max(scores))
        return scores

    with logging_to(tmp_path):
        run_in(mode, lambda x: tf.map_fn(per_query, x), np.arange(16.0).reshape(2, 8))
    [(_, buckets)] = points(tmp_path, "scores")
    assert (buckets[0, 0], buckets[-1, 1], buckets[:, 2].sum()) == (0, 15, 16)
    assert numbers(tmp_path, "best") == [(0, (7 + 15) / 2)]


def test_a_branch_logs_only_when_it_is_taken(tmp_path):
    @tf.function
    def log_odd(step):
        tf.cond(step % 2 == 1, lambda: summary.scalar("odd", step, step), lambda: None)

    with logging_to(tmp_path):
        for step in range(4):
            log_odd(tf.constant(step))
    assert numbers(tmp_path, "odd") == [(1, 1), (3, 3)]


def test_a_loop_of_steps_follows_the_step_variable(tmp_path):
    step = tf.Variable(0, dtype=tf.int64)

    def body(i):
        with summary.record_if(lambda: step % 2 == 0):
            summary.scalar("square", i * i)
        step.assign_add(1)
        return [i + 1]

    with logging_to(tmp_path, step):
        tf.function(lambda: tf.while_loop(lambda i: i < 5, body, [0]))()
    assert numbers(tmp_path, "square") == [(0, 0), (2, 4), (4, 16)]


def failing(x):
    """Raises if it is computed."""
    return tf.reduce_sum(tf.gather(x, tf.cast(x, tf.int32) + 100))


@pytest.mark.parametrize("way", ["around", "inside", "group", "no writer"])
def test_a_summary_that_is_not_recorded_is_not_computed(way, tmp_path):
    rare = summary.Group("rare", every=10)

    @tf.function
    def step(x, is_due):
        scopes = {"inside": summary.record_if(is_due), "group": rare}
        with scopes.get(way, contextlib.nullcontext()):
            summary.scalar(f"costly {way}", failing(x))
        return x + 1

    def call(is_due):
        with contextlib.ExitStack() as stack:
            if is_due or way != "no writer":
                stack.enter_context(logging_to(tmp_path, 10 if is_due else 11))
            else:
                stack.enter_context(pytest.warns(UserWarning, match="no writer"))
            stack.enter_context(summary.record_if(is_due or way != "around"))
            return step(tf.ones(2), tf.constant(is_due))

    assert call(False).numpy().tolist() == [2, 2]
    with pytest.raises(tf.errors.InvalidArgumentError, match="101"):
        call(True)


class Cell(tf.keras.layers.Layer):
    state_size = output_size = 48

    def __init__(self, logs):
        super().__init__()
        self.logs = logs
        self.inputs, self.states = tf.keras.layers.Dense(48), tf.keras.layers.Dense(48)

    def call(self, x, states):
        gate = self.inputs(tf.nn.dropout(x, 0.25))
        h = tf.tanh(gate + self.states(states[0]))
        if "cell" in self.logs:
            summary.scalar("gate", tf.reduce_mean(tf.square(gate)))
        return h, [h]


def train_recurrent(logs):
    tf.keras.utils.set_random_seed(0)
    rnn, optimizer = tf.keras.layers.RNN(Cell(logs)), tf.keras.optimizers.Adam(0.01)
    rnn(floats(1, 1, 32))
    summary.experimental.set_step(optimizer.iterations)

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            outputs = rnn(x)
            loss = tf.reduce_mean(tf.square(outputs - 0.5))
            if "outputs" in logs:
                summary.scalar("loss", loss)
                summary.activation("outputs", outputs)
        gradients = tape.gradient(loss, rnn.trainable_variables)
        if "gradients" in logs:
            summary.gradient_norms(gradients, rnn.trainable_variables)
        optimizer.apply_gradients(zip(gradients, rnn.trainable_variables, strict=True))
        return loss

    losses = [float(step(tf.constant(floats(64, 30, 32, seed=i)))) for i in range(3)]
    return losses, [weight.tobytes() for weight in rnn.get_weights()]


@pytest.mark.parametrize("logs", ["cell", "outputs", "gradients", "cell outputs gradients"])
def test_logging_changes_no_bit_of_a_recurrent_model(logs, tmp_path):
    with logging_to(tmp_path / "none"):
        expected = train_recurrent("")
    with logging_to(tmp_path / "off"), summary.record_if(False):
        assert train_recurrent(logs) == expected
    with logging_to(tmp_path / "on"):
        assert train_recurrent(logs) == expected
    tf.config.run_functions_eagerly(True)
    try:
        with logging_to(tmp_path / "eager"):
            train_recurrent(logs)
    finally:
        tf.config.run_functions_eagerly(False)

    assert tags(tmp_path / "off") == []
    assert tags(tmp_path / "on") == tags(tmp_path / "eager") != []
    for tag in tags(tmp_path / "on"):
        if not tag.endswith("histogram"):
            logged, eager = numbers(tmp_path / "on", tag), numbers(tmp_path / "eager", tag)
            np.testing.assert_allclose(logged, eager, rtol=1e-3, err_msg=tag)


def test_a_host_function_runs_once_beside_a_logged_loop(tmp_path):
    calls = []

    def count(x):
        calls.append(1)
        return x * len(calls)

    def body(total, row):
        summary.scalar("row", tf.reduce_sum(tf.matmul(row, weights)))
        return total + tf.matmul(row, weights)

    weights = tf.Variable(np.ones((16, 16), np.float32))

    @tf.function
    def run(x):
        x *= tf.py_function(count, [1.0], tf.float32)
        result = tf.foldl(body, x, tf.zeros([4, 16]))
        weights.assign(weights * 0)
        return result

    with logging_to(tmp_path):
        run(tf.ones([50, 4, 16]))
    assert (calls, numbers(tmp_path, "row")) == ([1], [(0, 4 * 16 * 16)])


def test_seventeen_threads_keep_their_points_apart(tmp_path):
    log = tf.function(lambda x, step: summary.scalar("actor", x, step))

    def act(number):
        with logging_to(tmp_path / str(number)):
            for step in range(20):
                log(tf.constant(number), tf.constant(step))

    with ThreadPoolExecutor(17) as pool:
        list(pool.map(act, range(17)))
    for number in range(17):
        assert numbers(tmp_path / str(number), "actor") == [(step, number) for step in range(20)]


def test_a_resumed_run_shows_one_curve(tmp_path):
    for launch, logged in enumerate([range(8), range(5, 10)]):
        with logging_to(tmp_path):
            for step in logged:
                summary.scalar("loss", launch, step)
    assert numbers(tmp_path, "loss") == [(step, step >= 5) for step in range(10)]


def test_points_are_written_without_a_flush(tmp_path):
    writer = summary.create_file_writer(tmp_path, flush_millis=10)
    writer.write_scalar("x", 1, 0)
    deadline = time.monotonic() + 60
    while not tags(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert numbers(tmp_path, "x") == [(0, 1)]


@pytest.mark.parametrize("ending", ["pass", "raise KeyError", "sys.exit(3)"])
def test_the_end_of_a_program_flushes(ending, tmp_path):
    program = f"""
import ctypes, sys, tideflow as tf
writer = tf.summary.create_file_writer({str(tmp_path)!r})
ctypes.pythonapi.Py_IncRef(ctypes.py_object(writer))  # So that it is never destroyed.
writer.write_scalar("x", 1, 0)
{ending}"""
    subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    assert numbers(tmp_path, "x") == [(0, 1)]


def test_a_forked_child_leaves_its_parents_writer_alone(tmp_path):
    run_program(f"""
        import os, sys, tideflow as tf
        writer = tf.summary.create_file_writer({str(tmp_path)!r})
        writer.write_scalar("x", 1, 0)
        if os.fork() == 0:
            try:
                writer.write_scalar("x", 2, 1)
            except tf.errors.FailedPreconditionError as error:
                sys.exit(0 if "parent process" in str(error) else 1)
            sys.exit(1)
        assert os.wait()[1] == 0
    """)
    assert numbers(tmp_path, "x") == [(0, 1)]


@in_every_mode
def test_groups_have_their_own_rates_and_runs(mode, tmp_path):
    slow = summary.Group("slow", every=3)
    apart = summary.Group("apart", writer=summary.create_file_writer(tmp_path / "apart"))

    def log(x):
        summary.scalar("x", x)
        with slow:
            summary.scalar("x", x)
        with apart:
            summary.scalar("x", x)
            summary.flush()

    for step in range(5):
        with logging_to(tmp_path / "main", step):
            run_in(mode, log, 1.0)
    assert steps(tmp_path / "main", "x") == steps(tmp_path / "apart", "apart/x") == [0, 1, 2, 3, 4]
    assert steps(tmp_path / "main", "slow/x") == [0, 3]


def test_a_group_around_a_compiled_function(tmp_path):
    log, step = tf.function(lambda: summary.scalar("x", 1.0)), tf.Variable(0, dtype=tf.int64)
    with logging_to(tmp_path, step), summary.Group("even", every=2):
        for _ in range(5):
            log()
            step.assign_add(1)
    assert steps(tmp_path, "even/x") == [0, 2, 4]


@in_every_mode
def test_helpers(mode, tmp_path):
    weight, optimizer = tf.Variable([3.0, 4.0], name="w"), tf.keras.optimizers.SGD(0.25)

    def log(x):
        summary.statistics("x", x)
        summary.activation("relu", tf.nn.relu(x))
        summary.gradient_norms([weight * 1, None, weight * 0], [weight] * 3)
        summary.learning_rate(optimizer)

    with logging_to(tmp_path):
        run_in(mode, log, np.array([-1.0, -1.0, 3.0, 3.0], np.float32))
    found = {t: numbers(tmp_path, t)[0][1] for t in tags(tmp_path) if "histogram" not in t}
    assert found == pytest.approx(
        {"x/mean": 1, "x/stddev": 2, "x/min": -1, "x/max": 3}
        | {"relu/sparsity": 0.5, "relu/rms": 4.5**0.5, "learning_rate": 0.25}
        | {"gradient_norm/w": 5, "gradient_norm/w_2": 0, "gradient_norm/global": 5}
    )


def test_an_averaged_loss_warms_up(tmp_path):
    averaged, losses, expected = summary.AveragedLoss(decay=0.3), [8.0, 2.0, 4.0, 1.0], [8.0]
    for n, loss in enumerate(losses[1:], 1):
        decay = min(0.3, (1 + n) / (10 + n))
        expected.append(decay * expected[-1] + (1 - decay) * loss)
    with logging_to(tmp_path):
        for step, loss in enumerate(losses):
            averaged(loss, step)
    assert numbers(tmp_path, "loss/raw") == list(enumerate(losses))
    np.testing.assert_allclose(numbers(tmp_path, "loss/average"), list(enumerate(expected)), 1e-6)


def test_a_step_rate_needs_two_calls(tmp_path):
    rate = summary.StepRate()
    with logging_to(tmp_path):
        began = time.monotonic()
        for step in (0, 50):
            rate(step)
        seconds = time.monotonic() - began
    [(step, value)] = numbers(tmp_path, "steps_per_second")
    assert (step, value >= 50 / seconds) == (50, True)


def test_a_histogram_leaves_out_what_is_not_finite(tmp_path):
    with logging_to(tmp_path), pytest.warns(UserWarning, match="NaN"):
        summary.histogram("gaps", [1.0, np.nan, np.inf, 1.0])
    assert points(tmp_path, "gaps")[0][1][-1].tolist() == [1, 1, 2]


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (lambda: summary.image("x", tf.zeros([2, 2, 3])), "count, height, width"),
        (lambda: summary.image("x", tf.zeros([1, 2, 2, 3], tf.int32)), "uint8"),
        (lambda: summary.audio("x", tf.zeros([1, 2, 1]), 0), "sample_rate"),
        (lambda: summary.audio("x", tf.zeros([1, 2, 1]), 1, encoding="mp3"), "encoding"),
        (lambda: summary.histogram("x", [1], buckets=0), "buckets"),
        (lambda: summary.text("x", 1), "strings"),
        (lambda: summary.hparams({"sizes": [1, 2]}), "sizes"),
        (lambda: summary.Group("x", every=0), "every"),
    ],
)
def test_bad_arguments_are_named(log, words, tmp_path):
    with logging_to(tmp_path), pytest.raises(tf.errors.InvalidArgumentError, match=words):
        log()


def test_further_writers_of_a_process_add_to_a_run(tmp_path):
    for step in (0, 1):
        for tag in ("a", "b"):
            with logging_to(tmp_path, step):
                summary.scalar(tag, 1)
    with logging_to(tmp_path):
        summary.text("afterword", "done")
    assert [steps(tmp_path, tag) for tag in ("a", "b", "afterword")] == [[0, 1], [0, 1], [0]]


@pytest.mark.parametrize(("second", "shown"), [(range(5, 10), range(10)), (range(3), range(3))])
def test_a_note_at_step_zero_is_no_new_start(second, shown, tmp_path):
    for logged in (range(8), second):
        with summary.create_file_writer(tmp_path).as_default() as writer:
            summary.text("settings", "the same", 0)
            writer.flush()
            for step in logged:
                summary.scalar("loss", 1, step)
    assert steps(tmp_path, "loss") == list(shown)
    assert set(steps(tmp_path, "settings")) == {0}


def test_a_compiled_function_asks_its_caller_at_each_call(tmp_path):
    @tf.function
    def ask():
        return summary.experimental.get_step(), summary.should_record_summaries()

    for step, is_on in ((3, True), (4, False)):
        with logging_to(tmp_path, step), summary.record_if(is_on):
            assert [answer.numpy() for answer in ask()] == [step, is_on]


def test_a_compiled_function_sets_the_step(tmp_path):
    @tf.function
    def log(step):
        summary.experimental.set_step(step)
        summary.scalar("x", 1)

    with logging_to(tmp_path):
        for step in (2, 5):
            log(tf.constant(step))
    assert steps(tmp_path, "x") == [2, 5]


def test_a_group_around_a_function_that_counts_its_own_steps(tmp_path):
    step = tf.Variable(0, dtype=tf.int64)
    log = tf.function(lambda: (step.assign_add(1), summary.scalar("x", 1.0))[1])
    with logging_to(tmp_path, step), summary.Group("third", every=3):
        for _ in range(7):
            log()
    assert steps(tmp_path, "third/x") == [3, 6]
