"""`compat.v1`, where it has no counterpart in TensorFlow to run beside it."""

import copy
import inspect
import subprocess
import sys
import threading

import numpy as np
import pytest

import tideflow as tf2
import tideflow.compat.v1 as tf


@pytest.fixture(autouse=True)
def fresh_graph():
    tf.reset_default_graph()
    yield
    tf.reset_default_graph()


def started():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def test_an_unfed_placeholder_is_named_with_the_fetch_that_needs_it():
    x = tf.placeholder(tf.float32, [None], name="pixels")
    fetches = {"fine": tf.constant(1), "needy": tf.reduce_sum(x, name="brightness")}
    with pytest.raises(tf.errors.InvalidArgumentError, match=r'"pixels".*fetch "brightness"'):
        tf.Session().run(fetches)


@pytest.mark.parametrize(
    "make",
    [
        lambda: tf.get_variable("w", [2]),
        lambda: tf.layers.dense(tf.ones([1, 2]), 3, name="head"),
        lambda: tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), tf.ones([1, 2, 3]), dtype=tf.float32),
    ],
)
def test_a_reuse_error_has_the_users_line_and_what_to_pass(make):
    make()
    place = f"test_graphs.py:{inspect.getsourcelines(make)[1]}"
    with pytest.raises(ValueError, match=rf"first made at .*{place}.*reuse=True.*AUTO_REUSE"):
        make()


def test_graph_code_and_eager_code_take_turns():
    x = tf.placeholder(tf.float32, [2])
    w = tf.Variable([1.0, 2.0])
    y = tf2.reduce_sum(x * w) + tf.constant(1.0)

    eager = tf2.Variable(3.0)
    with tf2.GradientTape() as tape:
        square = tf.square(eager)
    assert tape.gradient(square, eager).numpy() == 6
    assert tf.reduce_sum(tf2.ones([2])).numpy() == 2
    tf.train.GradientDescentOptimizer(0.5).minimize(lambda: eager * eager)
    assert eager.numpy() == 0
    assert started().run(y, {x: [3, 4]}) == 12
    assert tf.trainable_variables() == [w]


def test_each_thread_has_its_own_default_graph_and_mode():
    seen = {}

    def build():
        tf.disable_eager_execution()
        seen.update(graph=tf2.constant(1).graph, is_eager=tf.executing_eagerly())

    thread = threading.Thread(target=build)
    thread.start()
    thread.join()
    assert seen["graph"] is not tf.get_default_graph()
    assert not seen["is_eager"]
    assert tf.executing_eagerly()


def test_keras_trains_inside_a_graphs_block_and_shares_its_weights_with_it(tmp_path):
    x, y = np.float32([[1], [2]]), np.float32([[2], [4]])
    with tf.Graph().as_default(), tf.Session() as session:
        model = tf.keras.Sequential([tf.keras.Input([1]), tf.keras.layers.Dense(1, use_bias=False)])
        model.compile(tf.keras.optimizers.SGD(0.1), "mse")
        model.set_weights([np.float32([[0]])])
        model.fit(x, y, epochs=1, verbose=0)
        assert model.get_weights()[0] == pytest.approx(1)
        assert model.predict(x, verbose=0) == pytest.approx(x)
        assert model.evaluate(x, y, verbose=0) == pytest.approx(2.5)
        model.save(tmp_path / "model.safetensors")
        loaded = tf.keras.models.load_model(tmp_path / "model.safetensors")
        fed = tf.placeholder(tf.float32, [None, 1])
        for result in session.run([model(fed), loaded(fed)], {fed: y}):
            assert result == pytest.approx(y)


def test_summaries_inside_a_loop_and_a_branch_reach_merge_all(tmp_path):
    count = tf.placeholder(tf.int32, [])

    def body(i):
        tf.summary.scalar("square", i * i)
        tf.summary.histogram("seen", i)
        tf.cond(i > 10, lambda: tf.summary.scalar("late", i), lambda: tf.constant(""))
        return i + 1

    last = tf.while_loop(lambda i: i < count, body, [0])
    session = tf.Session()
    assert session.run(last, {count: 3}) == 3
    with tf.summary.FileWriter(tmp_path) as writer:
        for step in (4, 12):
            writer.add_summary(session.run(tf.merge_all_summaries(), {count: step}), step)

    (file,) = tmp_path.iterdir()
    logged = {
        (event.step, value.tag): value.histo.num if value.histo else value.simple_value
        for event in tf.train.summary_iterator(file)
        for value in event.summary.value
    }
    expected = {(4, "square"): 3.5, (4, "seen"): 4, (12, "square"): 506 / 12, (12, "seen"): 12}
    assert logged == pytest.approx(expected | {(12, "late"): 11})


def test_metrics_tables_and_iterators_need_no_initialising():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [2, 4]), 0)
    words = tf.data.Dataset.from_tensor_slices(["a", "b"]).make_initializable_iterator()
    mean, update = tf.metrics.mean(table.lookup(words.get_next()))
    session = tf.Session()
    assert [session.run(update), session.run(update), session.run(mean)] == [2, 3, 3]


def test_a_dataset_of_placeholders_takes_what_its_initializer_is_fed():
    limit = tf.placeholder(tf.int64, [])
    dataset = tf.data.Dataset.range(limit).repeat(2).batch(100)
    with pytest.raises(ValueError, match="make_initializable_iterator"):
        dataset.make_one_shot_iterator()
    iterator = dataset.make_initializable_iterator()
    session = tf.Session()
    with pytest.raises(tf.errors.FailedPreconditionError, match="initializer"):
        session.run(iterator.get_next())
    session.run(iterator.initializer, {limit: 3})
    assert session.run(iterator.get_next()).tolist() == [0, 1, 2, 0, 1, 2]


def test_ops_on_a_placeholder_without_a_shape_follow_what_is_fed():
    x = tf.placeholder(tf.float32)
    mean, variance = tf.nn.moments(x, [0])
    results = [tf.shape(x), x[-1], mean, variance, tf.reshape(x, [-1, 2]) @ tf.ones([2, 1])]
    session = tf.Session()
    for fed in (np.float32([1, 5]), np.arange(6, dtype="float32").reshape(3, 2)):
        expected = [fed.shape, fed[-1], fed.mean(0), fed.var(0), fed.reshape(-1, 2).sum(1)[:, None]]
        for result, wanted in zip(session.run(results, {x: fed}), expected, strict=True):
            np.testing.assert_allclose(result, wanted, rtol=1e-6)


def test_a_meta_graph_keeps_all_that_calls_no_outside_code(tmp_path):
    x, rate = tf.placeholder(tf.float32, [None], name="x"), tf.placeholder(tf.float32, name="rate")
    w = tf.Variable(2.0, name="w")
    loss = tf.reduce_sum(tf.nn.dropout(w * x, rate=rate), name="loss")
    tf.summary.scalar("rate", rate)
    tf.add(loss, tf.data.Dataset.from_tensors(1.0).make_one_shot_iterator().get_next(), name="lost")
    tf.train.GradientDescentOptimizer(0.1).minimize(loss, name="step")
    prefix = tf.train.Saver().save(started(), tmp_path / "model")

    with tf.Session(graph=tf.Graph()) as session:
        with pytest.warns(UserWarning, match="get_next.*summary"):
            tf.train.import_meta_graph(prefix + ".meta").restore(session, prefix)
        feed = {"x:0": [1, 4], "rate:0": 0}
        assert session.run(["loss:0", "step"], feed) == [10, None]
        assert session.run("w:0") == 1.5
        assert "lost" not in [operation.name for operation in session.graph.get_operations()]


def test_an_estimator_takes_the_datasets_of_tensorflow_2_and_a_scaffolds_saver(tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\n1,2\n3,5\n")
    tf.Variable(7.0, name="w")
    step = tf.train.create_global_step()
    prefix = tf.train.Saver().save(started(), tmp_path / "first", step)

    def input_fn():
        lines = tf2.data.TextLineDataset(str(tmp_path / "rows.csv")).skip(1).shuffle(2)
        return (
            lines.map(lambda line: tuple(tf2.io.decode_csv(line, [0.0, 0.0]))).batch(2).prefetch(1)
        )

    def model_fn(features, labels, mode):
        loss = tf2.reduce_sum(tf2.Variable(0.0, name="w") * features - labels)
        step = tf.train.GradientDescentOptimizer(1).minimize(loss, tf.train.get_global_step())
        scaffold = tf.train.Scaffold(
            init_fn=lambda own, session: own.saver.restore(session, prefix)
        )
        if mode == tf2.estimator.ModeKeys.TRAIN:
            return tf2.estimator.EstimatorSpec(mode, loss=loss, train_op=step, scaffold=scaffold)
        error = tf2.keras.metrics.MeanAbsoluteError()
        error.update_state(labels, features)
        return tf2.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops={"error": error})

    model = tf2.estimator.Estimator(model_fn, tmp_path / "model").train(input_fn)
    assert model.evaluate(input_fn) == {"loss": 3 * 4 - 7, "error": 1.5, "global_step": 1}


def test_top_level_ops_follow_a_placeholder_without_a_shape_outside_any_block():
    x = tf.placeholder(tf.float32)
    results = [tf2.reduce_mean(tf2.square(x), name="mean"), tf2.shape(x)[0], tf2.transpose(x)]
    values = tf.Session().run([*results, "mean:0"], {x: [[1, 3]]})
    assert [value.tolist() for value in values] == [5, 1, [[1], [3]], 5]


def test_an_op_that_changes_nothing_is_still_an_op():
    x, count = tf.placeholder(tf.float32, [2, 2]), tf.Variable(0)
    with tf.control_dependencies([count.assign_add(1)]):
        same = [tf.reshape(x, [2, 2]), x[:], tf.layers.flatten(x), tf.concat([x], 0)]
    session = started()
    for expected, y in enumerate(same, 1):
        (slope,) = tf.gradients(tf.reduce_sum(y) + 10 * tf.reduce_sum(x), y)
        assert session.run(slope, {x: np.eye(2)}).tolist() == [[1, 1], [1, 1]]
        assert session.run(count) == expected


def test_a_branch_reads_a_variable_after_an_outer_update_that_it_depends_on():
    count, flag = tf.Variable(0), tf.placeholder(tf.bool, [])
    update = count.assign_add(1)

    def after_update():
        with tf.control_dependencies([update]):
            return tf.identity(count)

    assert started().run(tf.cond(flag, after_update, lambda: -1), {flag: True}) == 1


def test_clipping_keeps_the_gradient_of_an_embedding_sparse():
    table, ids = tf.Variable([[1.0], [1.0]], name="table"), tf.placeholder(tf.int32, [None])
    named = tf.get_default_graph().get_tensor_by_name("table:0")
    (gradient,), _ = tf.clip_by_global_norm(tf.gradients(tf.gather(table, ids), named), 100.0)
    step = tf.train.MomentumOptimizer(1.0, 0.9).apply_gradients([(gradient, table)])
    session = started()
    for row in (0, 1):
        assert session.run([gradient.indices, step], {ids: [row]})[0] == [row]
    assert session.run(table).tolist() == [[0], [0]]


def test_py_func_finds_its_ranks_and_is_called_once_in_a_run():
    calls = []

    def halves(x):
        calls.append(x)
        return x[:1], x.sum()

    x = tf.placeholder(tf.float32)
    first, total = tf.py_func(halves, [x], [tf.float32, tf.float32])
    result = tf.reduce_max(first) + total
    session = tf.Session()
    assert [session.run(result, {x: fed}) for fed in ([1, 2], [[1, 2], [3, 4]])] == [4, 12]
    assert len(calls) == 2

    rows = tf.data.Dataset.from_tensors([1.0, 2.0]).repeat().make_one_shot_iterator().get_next()
    shaped, unshaped = (tf.py_func(np.negative, [rows], tf.float32) for _ in range(2))
    shaped.set_shape([None])
    assert session.run(shaped).tolist() == [-1, -2]
    with pytest.raises(ValueError, match="set_shape"):
        session.run(unshaped)


def test_keras_layers_in_a_graph_have_their_own_names_and_a_fed_training_flag(tmp_path):
    layers = tf2.keras.layers
    x, training = tf.placeholder(tf.float32, [None, 1]), tf.placeholder(tf.bool)
    first, second = (layers.Dense(1, kernel_initializer=name) for name in ("ones", "zeros"))
    normalizer = layers.BatchNormalization(momentum=0.5)
    y = normalizer(first(x), training=training) + second(x)
    y += layers.Dense(1, kernel_constraint=tf2.keras.constraints.NonNeg())(x)
    step = tf.train.GradientDescentOptimizer(100).minimize(y)
    assert [layer.kernel.path for layer in (first, second)] == ["dense/kernel", "dense_1/kernel"]

    session = started()
    for flag, mean in ((False, 0), (True, 2)):
        session.run(y, {x: [[3], [5]], training: flag})
        assert session.run(normalizer.moving_mean) == mean
    prefix = tf.train.Saver().save(session, f"{tmp_path}/")
    session.run(step, {x: [[1]], training: False})
    assert session.run(tf.trainable_variables("dense_2/kernel")[0]) == 0
    tf.train.Saver(second.weights).restore(session, tf.train.latest_checkpoint(tmp_path))
    assert session.run(second.kernel) == 0
    assert prefix == f"{tmp_path}/"


def test_a_keras_cell_runs_in_dynamic_rnn():
    cell = tf.keras.layers.LSTMCell(3)
    x = np.random.default_rng(0).normal(size=(2, 4, 5)).astype("float32")
    expected = tf2.keras.layers.RNN(cell, return_sequences=True)(x)
    outputs, _ = tf.nn.dynamic_rnn(cell, tf.constant(x), dtype=tf.float32)
    np.testing.assert_allclose(tf.Session().run(outputs), expected, atol=1e-6)


def test_an_estimator_of_keras_layers_resumes_and_warm_starts(tmp_path):
    def model_fn(features, labels, mode):
        first, second = (tf2.keras.layers.Dense(1) for _ in range(2))
        y = second(first(features["x"]))
        if mode == tf2.estimator.ModeKeys.PREDICT:
            return tf2.estimator.EstimatorSpec(mode, y)
        loss = tf2.reduce_mean((y - labels) ** 2)
        step = tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_global_step())
        return tf2.estimator.EstimatorSpec(mode, loss=loss, train_op=step)

    x = np.float32([[0], [1], [2]])
    make_input = tf.estimator.inputs.numpy_input_fn
    once = make_input({"x": x}, 2 * x, shuffle=False)
    config = tf2.estimator.RunConfig(tf_random_seed=1)
    model = tf2.estimator.Estimator(model_fn, tmp_path / "first", config)
    for _ in range(2):
        model.train(make_input({"x": x}, 2 * x, 3, None, shuffle=True), steps=150)
    np.testing.assert_allclose(list(model.predict(once)), 2 * x, atol=0.01)

    warm = tf2.estimator.Estimator(model_fn, tmp_path / "warm", warm_start_from=model.model_dir)
    warm.train(once)
    assert warm.evaluate(once)["global_step"] == 1
    kernel = next(name for name in model.get_variable_names() if name.endswith("kernel"))
    assert warm.get_variable_value(kernel) == pytest.approx(
        model.get_variable_value(kernel), abs=0.11
    )


def step_a_keras_optimizer(x):
    with x.graph.as_default():
        tf2.keras.optimizers.SGD().apply_gradients([(x, tf.Variable(1.0))])


def test_a_function_makes_keras_optimizers_and_metrics_operations():
    with tf.Graph().as_default(), tf.Session() as session:
        x, w = tf.placeholder(tf.float32, []), tf.Variable(1.0)
        mean, optimizer = tf2.keras.metrics.Mean(), tf2.keras.optimizers.SGD(0.5)

        @tf2.function
        def step(value):
            mean.update_state(value)
            optimizer.apply_gradients([(value, w)])

        operation = step(x)
        session.run(w.initializer)
        for value in (2, 4):
            session.run(operation, {x: value})
        assert session.run([w, mean.result()]) == [-2, 3]


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda x: bool(x > 0), "Session.run"),
        (lambda x: x.eval(), "no default session"),
        (lambda x: tf.Session().run([x, None], {x: 1}), "None"),
        (lambda x: tf.Session().run(x, {x: x}), "must be data"),
        (lambda x: tf.Session().run(x, {x: [1, 2]}), "x:0"),
        (lambda x: tf.Session(graph=tf.Graph()).run(x), "not of the session's graph"),
        (lambda x: tf.get_default_graph().get_tensor_by_name("y:0"), "y:0"),
        (
            lambda x: tf.train.AdamOptimizer().minimize(x, var_list=[tf.Variable(1.0)]),
            "no variable",
        ),
        (lambda x: tf.get_variable("w", [1], partitioner=len), "partitioner"),
        (lambda x: tf.GraphDef().ParseFromString(b"\n\x03\n\x01x"), "migrating.md"),
        (lambda x: tf.summary.scalar("wide", tf.stack([x, x])), "wide"),
        (lambda x: tf.train.import_meta_graph("absent.meta"), "absent.meta"),
        (lambda x: (tf.get_default_graph().finalize(), x + 1), "finalized"),
        (step_a_keras_optimizer, "nothing that a session"),
        (lambda x: tf2.train.Checkpoint(w=tf.Variable(1.0, name="w")).write("x"), '"w" belongs to'),
        (lambda x: tf.FIFOQueue, "migrating.md"),
        (lambda x: tf.nn.rnn_cell.DeviceWrapper, "migrating.md"),
    ],
)
def test_misuse_is_named(misuse, words):
    with pytest.raises((tf.errors.OpError, AttributeError, KeyError), match=words):
        misuse(tf.placeholder(tf.float32, [], name="x"))


def test_old_spellings_build_the_same_graph():
    x = tf.constant([[1.0, 2.0], [3.0, 4.0]])
    first, second = tf.unpack(x)
    left, right = tf.split(1, 2, x)
    swapped = [tf.pack([second, first]), tf.concat(1, [right, left]), tf.mul(x, 2)]
    picture = tf.image_summary("a/b", tf.reshape(x, [1, 2, 2, 1]), max_images=1)
    with tf.Session() as session:
        assert [value.tolist() for value in session.run(swapped)] == [
            [[3, 4], [1, 2]],
            [[2, 1], [4, 3]],
            [[2, 4], [6, 8]],
        ]
        assert tf.Summary.FromString(picture.eval()).value[0].tag == "a/b/image"


def test_its_names_do_not_depend_on_what_was_imported_before():
    program = """
import importlib, pkgutil, tideflow
at_first = set(vars(tideflow))
for module in pkgutil.iter_modules(tideflow.__path__):
    if module.name not in ("compat", "estimator") and not module.name.startswith("_"):
        importlib.import_module(f"tideflow.{module.name}")
loaded_later = set(vars(tideflow)) - at_first
import tideflow.compat.v1 as v1
assert loaded_later
leaked = {name for name in loaded_later & set(vars(v1)) if not name.startswith("_")}
assert not leaked, leaked
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_size_of_zero_has_a_value():
    assert [size.value for size in tf.placeholder(tf.float32, [0, 3]).shape] == [0, 3]


def test_a_layer_can_be_copied():
    assert copy.copy(tf.layers.Dense(2)).units == 2


def test_polynomial_decay_keeps_the_dtype_of_its_rate():
    rate = tf.train.polynomial_decay(tf.placeholder(tf.float64, [], name="first"), 5, 10, 0.0)
    value = tf.Session().run(rate, {"first:0": 0.5})
    assert (value, value.dtype) == (0.25, np.float64)


def test_a_monitored_session_evaluates_and_freezes_variables():
    weight = tf.Variable(3.0)
    tf.identity(weight, name="y")
    graph_def = tf.get_default_graph().as_graph_def()
    with tf.train.MonitoredSession() as session:
        assert weight.eval(session) == 3
        frozen = tf.graph_util.convert_variables_to_constants(session, graph_def, ["y"])
    with tf.Graph().as_default(), tf.Session() as session:
        assert session.run(tf.import_graph_def(frozen, return_elements=["y:0"])) == [3]


def test_a_training_session_says_when_it_has_nothing_to_save(tmp_path):
    keys = [tf.GraphKeys.LOCAL_VARIABLES, tf.GraphKeys.GLOBAL_STEP]
    tf.Variable(0, trainable=False, collections=keys)
    with pytest.raises(tf.errors.InvalidArgumentError, match="no variables to save"):
        tf.train.MonitoredTrainingSession(checkpoint_dir=tmp_path)


def test_predict_takes_any_iterable_of_keys(tmp_path):
    def model_fn(features, mode):
        return tf.estimator.EstimatorSpec(mode, predictions={"same": features, "minus": -features})

    estimator = tf.estimator.Estimator(model_fn, tmp_path)
    input_fn = tf.estimator.inputs.numpy_input_fn(np.float32([1, 2]), shuffle=False)
    with pytest.warns(Warning, match="untrained"):
        assert list(estimator.predict(input_fn, {"minus"})) == [{"minus": -1}, {"minus": -2}]


def test_a_later_save_has_what_joined_a_collection_since(tmp_path):
    weight = tf.Variable(1.0, name="weight")
    doubled = weight * 2
    saver = tf.train.Saver()
    with tf.Session() as session:
        session.run(weight.initializer)
        saver.save(session, str(tmp_path / "model"))
        tf.add_to_collection("outputs", doubled)
        saver.save(session, str(tmp_path / "model"))
    with tf.Graph().as_default():
        tf.train.import_meta_graph(str(tmp_path / "model.meta"))
        assert len(tf.get_collection("outputs")) == 1
