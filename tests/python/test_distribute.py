"""Replicas in one process."""

import threading

import numpy as np
import pytest
from logs import numbers, points, tags
from replica_programs import (
    BATCH,
    PROGRAMS,
    TARGETS,
    X,
    noisy_network,
    on_one_replica,
    results_of,
)
from support import assert_close, floats, run_program

import tideflow as tf

keras, layers = tf.keras, tf.keras.layers

eager_and_compiled = pytest.mark.parametrize("compile_", [lambda f: f, tf.function])


def mirrored(count):
    return tf.distribute.MirroredStrategy([f"/cpu:{index}" for index in range(count)])


def spread(strategy, values):
    batches = tf.data.Dataset.from_tensors(values)
    return next(iter(strategy.experimental_distribute_dataset(batches)))


def local(strategy, value):
    return [np.asarray(part).tolist() for part in strategy.experimental_local_results(value)]


@pytest.mark.parametrize("replicas", [1, 2, 3, 4])
@pytest.mark.parametrize("name", PROGRAMS)
def test_replicas_give_the_numbers_of_one(name, replicas):
    assert_close(results_of(PROGRAMS[name], mirrored(replicas)), on_one_replica(name))


def test_a_run_on_replicas_repeats_bit_for_bit():
    first, second = (results_of(PROGRAMS["classifier"], mirrored(3)) for _ in range(2))
    assert_close(first, second, tolerance=0)


@eager_and_compiled
@pytest.mark.parametrize(
    ("replicas", "examples", "mean"), [(1, 8, 4.5), (2, 8, 4.5), (4, 8, 4.5), (4, 5, 3)]
)
@pytest.mark.parametrize(
    "average",
    [tf.nn.compute_average_loss, lambda x: keras.losses.MeanAbsoluteError()(0 * x, x[:, None])],
)
def test_the_loss_and_its_gradient_are_those_of_the_batch(
    average, replicas, examples, mean, compile_
):
    strategy = mirrored(replicas)
    scale, optimizer = tf.Variable(1.0), keras.optimizers.SGD(1.0)

    def step(errors):
        with tf.GradientTape() as tape:
            loss = average(scale * errors)
        optimizer.minimize(loss, [scale], tape)
        return loss

    run = compile_(lambda x: strategy.reduce(tf.distribute.ReduceOp.SUM, strategy.run(step, (x,))))
    assert_close(run(spread(strategy, tf.range(1.0, examples + 1))), mean)
    assert_close(scale, 1 - mean)
    assert int(optimizer.iterations) == 1


def test_a_loop_of_ones_own_sums_the_gradients():
    strategy, weight = mirrored(4), tf.Variable(0.0)
    optimizer = keras.optimizers.SGD(1.0)
    strategy.run(lambda: optimizer.apply_gradients([(tf.constant(1.0), weight)]))
    assert float(weight) == -4


def test_gradients_are_clipped_after_they_are_summed():
    strategy, weight = mirrored(2), tf.Variable([0.0, 0.0])
    optimizer = keras.optimizers.SGD(1.0, global_clipnorm=1.0)
    parts = spread(strategy, tf.constant([[3.0, 0.0], [0.0, 4.0]]))
    strategy.run(lambda part: optimizer.apply_gradients([(part[0], weight)]), (parts,))
    assert_close(weight, [-0.6, -0.8])


def test_the_last_gradients_leave_before_the_first_are_computed():
    strategy, seen = mirrored(2), []
    model = keras.Sequential([keras.Input((600,)), *(layers.Dense(600) for _ in range(3))])
    optimizer = keras.optimizers.SGD()

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.nn.compute_average_loss(model(x))
        optimizer.minimize(loss, model.trainable_variables, tape)

    strategy.run(lambda x: seen.append(step.optimized_graph(x)), (floats(2, 600),))
    lines = seen[0].splitlines()
    starts = [i for i, line in enumerate(lines) if "start_sum" in line]
    products = [i for i, line in enumerate(lines) if "matmul" in line]
    assert len(starts) == 3
    assert starts[0] < starts[1] < products[-1] < starts[2]


@eager_and_compiled
def test_reduce_and_gather_take_uneven_parts(compile_):
    strategy = mirrored(4)
    rows = spread(strategy, {"x": tf.reshape(tf.range(10.0), [5, 2]), "rate": 3.0})
    assert local(strategy, rows["x"]) == [[[0, 1], [2, 3]], [[4, 5], [6, 7]], [[8, 9]], []]

    @compile_
    def combine(rows):
        doubled = strategy.run(lambda x, rate: rate * x, kwargs=rows)
        return [strategy.reduce("mean", doubled, axis=0), strategy.gather(doubled, axis=0)]

    assert_close(combine(rows), [[12, 15], 3 * np.arange(10).reshape(5, 2)])


@eager_and_compiled
def test_replicas_reduce_and_gather_with_gradients(compile_):
    strategy = mirrored(3)

    def body(x):
        context = tf.distribute.get_replica_context()
        weight = tf.cast(context.replica_id_in_sync_group + 1, tf.float32)
        with tf.GradientTape() as tape:
            tape.watch(x)
            whole = context.all_gather(x, axis=0)
            total = context.all_reduce("SUM", tf.reduce_sum(x))
            loss = weight * tf.reduce_sum(whole**2) + total
        return whole, total, tape.gradient(loss, x)

    x = spread(strategy, tf.range(4.0))
    whole, total, gradient = compile_(lambda x: strategy.run(body, (x,)))(x)
    assert local(strategy, whole) == [[0, 1, 2, 3]] * 3
    assert local(strategy, total) == [6] * 3
    assert_close(strategy.gather(gradient), (1 + 2 + 3) * 2 * np.arange(4) + 3)


@eager_and_compiled
@pytest.mark.parametrize(
    ("aggregation", "expected"),
    [("NONE", 11), ("ONLY_FIRST_REPLICA", 11), ("SUM", 16), ("MEAN", 12)],
)
def test_a_variable_follows_its_aggregation(aggregation, expected, compile_):
    strategy = mirrored(3)
    variable = tf.Variable(10.0, aggregation=tf.VariableAggregation[aggregation])
    ids = strategy.experimental_distribute_values_from_function(
        lambda context: tf.constant(context.replica_id_in_sync_group + 1.0)
    )
    compile_(lambda: strategy.run(variable.assign_add, (ids,)))()
    assert float(variable) == expected


def test_a_layer_can_sum_a_weight_over_the_replicas():
    strategy, layer = mirrored(3), layers.Layer()
    calls = layer.add_weight((), "zeros", trainable=False, aggregation="sum")
    strategy.run(lambda: calls.assign_add(1))
    assert float(calls) == 3


def test_a_metric_may_be_reset_read_and_updated_by_only_some_replicas():
    strategy, mean = mirrored(4), keras.metrics.Mean()
    mean.update_state(100.0)

    def body(x):
        mean.reset_state()
        if len(x) > 0:
            mean.update_state(x)
        return mean.result()

    assert local(strategy, strategy.run(body, (spread(strategy, tf.range(1.0, 6)),))) == [3] * 4
    assert float(mean.result()) == 3


@pytest.mark.parametrize(
    "draw",
    [
        lambda rows: tf.random.uniform([rows, 3]),
        lambda rows: tf.random.normal([rows, 341]),
        lambda rows: tf.random.truncated_normal([rows * 3, 7], dtype=tf.float64),
        lambda rows: tf.random.uniform([rows, 99], 0, 9, tf.int32, seed=3),
        lambda rows: tf.random.categorical(tf.zeros([rows, 5]), 3),
    ],
)
def test_the_replicas_draw_the_parts_of_one_draw(draw):
    strategy = mirrored(3)
    tf.random.set_seed(1)
    expected = [draw(7), draw(7)]
    tf.random.set_seed(1)
    parts = strategy.run(lambda x: draw(len(x)), (spread(strategy, tf.range(7)),))
    assert_close([strategy.gather(parts), draw(7)], expected, tolerance=0)


def test_replicas_without_a_batch_draw_numbers_of_their_own():
    strategy = mirrored(3)
    assert len(set(local(strategy, strategy.run(lambda: tf.random.normal([]))))) == 3


def test_python_runs_in_the_order_of_the_replicas_and_gets_its_own_objects():
    strategy, seen, marker = mirrored(3), [], np.zeros(2)

    def body(given):
        context = tf.distribute.get_replica_context()
        seen.append((int(context.replica_id_in_sync_group), given is marker))
        context.all_reduce("sum", 1)
        seen.append(int(context.replica_id_in_sync_group))
        return "same", None

    assert strategy.run(body, (marker,)) == ("same", None)
    assert seen == [(0, True), (1, True), (2, True), 0, 1, 2]


def test_scopes_say_which_strategy_holds():
    strategy, distribute = mirrored(2), tf.distribute
    assert not distribute.has_strategy()
    assert distribute.get_replica_context().num_replicas_in_sync == 1
    with strategy.scope():
        model = keras.Sequential([layers.Dense(1)])
        assert distribute.get_strategy() is strategy
        assert distribute.get_replica_context() is None
        assert strategy.run(distribute.in_cross_replica_context) is False
    assert model.distribute_strategy is strategy


def test_a_distributed_dataset_gives_a_signature_and_resumes_on_other_replicas(tmp_path):
    batches = tf.data.Dataset.range(20).shuffle(20, seed=1).batch(6)
    expected = [batch.numpy() for batch in batches]
    found = []
    for strategy in (mirrored(2), mirrored(4)):
        again = tf.data.Dataset.range(20).shuffle(20, seed=1).batch(6)
        distributed = strategy.experimental_distribute_dataset(again)
        iterator = iter(distributed)
        manager = tf.train.CheckpointManager(tf.train.Checkpoint(data=iterator), tmp_path, 1)
        manager.restore_or_initialize()
        gather = tf.function(strategy.gather, [distributed.element_spec])
        found += [gather(next(iterator)), gather(next(iterator))]
        manager.save()
    assert_close(found, expected)


def test_a_function_gives_batches_for_one_replica():
    strategy = mirrored(2)
    batches = strategy.distribute_datasets_from_function(
        lambda context: tf.data.Dataset.range(5).batch(context.get_per_replica_batch_size(4))
    )
    assert [local(strategy, batch) for batch in batches] == [[[0, 1], [2, 3]], [[4], []]]


def test_fit_takes_a_distributed_dataset():
    def weights(strategy):
        tf.random.set_seed(1)
        with strategy.scope():
            model = noisy_network()
        model.compile("sgd", "mse")
        batches = tf.data.Dataset.from_tensor_slices((X, TARGETS)).batch(BATCH)
        model.fit(strategy.experimental_distribute_dataset(batches), epochs=2, verbose=0)
        return model.get_weights()

    assert_close(weights(mirrored(3)), weights(mirrored(1)))


class Logging(layers.Dense):
    def call(self, x):
        tf.summary.scalar("mean", tf.reduce_mean(x))
        tf.summary.histogram("values", x)
        return super().call(x)


def test_replicas_log_the_tags_and_points_of_one(tmp_path):
    for replicas in (1, 4):
        with mirrored(replicas).scope():
            model = keras.Sequential([Logging(3, name="inner")], name="model")
            model.compile("sgd", "mse")
        board = keras.callbacks.TensorBoard(tmp_path / str(replicas))
        model.fit(X[:18], TARGETS[:18], 8, shuffle=False, verbose=0, callbacks=[board])
    one, four = tmp_path / "1/train", tmp_path / "4/train"
    assert tags(four) == tags(one)
    assert_close(numbers(four, "model/inner/mean"), numbers(one, "model/inner/mean"))
    assert_close(points(four, "model/inner/values"), points(one, "model/inner/values"))


@pytest.mark.parametrize("name", ["model.safetensors", "model.keras"])
def test_a_model_is_saved_from_replicas_and_trains_on_under_others(name, tmp_path):
    def weights(first, second):
        tf.random.set_seed(1)
        with mirrored(first).scope():
            model = noisy_network()
            model.compile("sgd", "mse")
        model.fit(X, TARGETS, BATCH, verbose=0)
        model.save(tmp_path / name)
        with mirrored(second).scope():
            loaded = keras.models.load_model(tmp_path / name)
        loaded.fit(X, TARGETS, BATCH, verbose=0)
        return [loaded.predict(X, verbose=0), *loaded.get_weights()]

    assert_close(weights(3, 2), weights(1, 1))


@pytest.mark.parametrize("other_term", ["None", "keras.losses.Huber()"])
def test_a_step_that_takes_its_own_mean_is_warned_of(other_term):
    source = f"""
        import tideflow as tf
        from tideflow import keras

        class OwnMean(keras.Sequential):
            def train_step(self, x):
                with tf.GradientTape() as tape:
                    loss = tf.reduce_mean(self(x))
                    if other := {other_term}:
                        loss += other(x, self(x))
                self.optimizer.minimize(loss, self.trainable_variables, tape)
                return {{}}

        with tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"]).scope():
            model = OwnMean([keras.layers.Dense(1)])
        model.compile("sgd")
        model.fit(tf.ones([4, 1]), verbose=0)
    """
    assert "gradients are summed" in run_program(source).stderr


def test_an_error_on_one_replica_is_raised_and_changes_nothing():
    strategy, variable, threads = mirrored(3), tf.Variable(0), threading.active_count()

    def body():
        context = tf.distribute.get_replica_context()
        variable.assign_add(1)
        if context.replica_id_in_sync_group == 1:
            raise KeyError("mine")
        context.all_reduce("SUM", 1.0)

    with pytest.raises(KeyError, match="mine"):
        strategy.run(body)
    assert int(variable) == 0
    assert threading.active_count() == threads


def test_replicas_that_go_different_ways_do_not_hang():
    def body():
        context = tf.distribute.get_replica_context()
        if context.replica_id_in_sync_group == 0:
            context.all_reduce("SUM", 1.0)

    with pytest.raises(tf.errors.FailedPreconditionError, match="replica 1 is ending a step"):
        mirrored(2).run(body)


def under_a_tape(strategy):
    with tf.GradientTape():
        strategy.run(lambda: None)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda _: tf.distribute.MirroredStrategy([]), "1 to 1024 replicas"),
        (lambda _: tf.distribute.MirroredStrategy("/cpu:0"), "a list of names"),
        (lambda _: tf.distribute.MirroredStrategy(["/cpu:0"] * 2), "listed twice"),
        (lambda _: tf.distribute.MirroredStrategy(["fast"]), "not a device name"),
        (lambda two: two.reduce("MAX", 1.0), '"SUM" or "MEAN"'),
        (lambda two: two.gather(two.run(lambda: tf.constant(1))), "scalars cannot be joined"),
        (lambda two: two.experimental_distribute_dataset(tf.data.Dataset.range(4)), "Call `batch`"),
        (
            lambda two: two.distribute_dataset(tf.data.Dataset.range(4).batch(2)).prefetch(1),
            "before",
        ),
        (lambda two: spread(two, (tf.zeros(4), tf.zeros(3))), "differ in their first size"),
        (lambda two: two.run(print, (spread(mirrored(3), tf.zeros(3)),)), "has 3 values"),
        (lambda two: two.run(lambda: two.run(print)), "cannot be called by a replica"),
        (lambda two: two.run(lambda: two.reduce("SUM", 1.0)), "all_reduce"),
        (lambda two: two.run(layers.GRU(2, stateful=True), (floats(2, 3, 1),)), "stateful"),
        (lambda _: tf.nn.compute_average_loss(1.0), "a loss for each example"),
        (lambda _: tf.Variable(1, aggregation="mean"), "have no mean"),
        (under_a_tape, "Start it in the function"),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(tf.errors.OpError, match=words):
        mistake(mirrored(2))
