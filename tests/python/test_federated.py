"""Placed values, partitions and federated averaging, with clients on threads."""

import gc
import weakref

import numpy as np
import pytest
import replica_programs
from replica_programs import TARGETS, X, noisy_network
from support import assert_close, run_program

import tideflow as tf

keras, layers, federated = tf.keras, tf.keras.layers, tf.federated


def test_values_go_to_the_clients_and_come_back():
    scale = federated.at_server(tf.constant([1.0, 10.0]))
    own = federated.at_clients([{"x": 2.0, "count": 1}, {"x": 6.0, "count": 3}])
    scaled = federated.map(lambda scale, x: (scale * x,), federated.broadcast(scale), own["x"])
    assert (scale.placement, scaled.placement) == (federated.SERVER, federated.CLIENTS)
    assert_close(federated.mean(scaled, own["count"]).value, [[5, 50]])
    assert_close(federated.mean(scaled[0]).value, [4, 40])
    assert_close(federated.collect(scaled).value, [[[2, 20]], [[6, 60]]])
    assert federated.sum(own["count"]).value.numpy() == 4
    assert_close(federated.map(tf.negative, scale).value, [-1, -10])


def test_each_client_has_its_own_variables_and_its_own_draws():
    total = tf.Variable(10.0)
    add = tf.function(lambda x: total.assign_add(x) + tf.random.uniform([]) / 2)

    def results(clients, threads):
        tf.random.set_seed(1)
        ids = federated.at_clients(np.float32, clients)
        return np.array(federated.collect(federated.map(add, ids, threads=threads)).value)

    all_five = results(range(5), 1)
    assert np.floor(all_five).tolist() == [10, 11, 12, 13, 14]
    assert len(set(all_five % 1)) == 5
    assert results([3, 1], 4).tolist() == all_five[[3, 1]].tolist()
    assert float(total) == 10


@pytest.mark.parametrize("batches", [0, 3])
def test_folding_a_training_step_equals_the_plain_loop(batches):
    def weights(fold):
        tf.random.set_seed(1)
        model, optimizer = noisy_network(), keras.optimizers.Adam()

        def step(total, batch):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((model(batch[0], training=True) - batch[1]) ** 2)
            optimizer.minimize(loss, model.trainable_variables, tape)
            return total + loss

        model.build(X.shape)
        data = tf.data.Dataset.from_tensor_slices((X, TARGETS)).batch(8).take(batches)
        return [fold(data, 7.0, step), *model.get_weights()]

    def plain_loop(data, state, step):
        for batch in data:
            state = step(state, batch)
        return state

    assert_close(weights(federated.sequence_reduce), weights(plain_loop))


def test_a_client_that_fails_or_returns_nan_is_dropped_and_reported():
    with pytest.warns(UserWarning, match=r"2 of 4 clients are dropped:\n  client 0: ZeroDivision"):
        roots = federated.map(lambda x: tf.sqrt(16 / x), federated.at_clients([0, 1, -1, 4]))
    assert roots.clients == [1, 3]
    assert "NaN" in roots.failures[2]
    doubled = federated.map(lambda x: 2 * x, roots)
    assert list(doubled.failures) == [0, 2]
    assert_close(federated.mean(doubled, federated.at_clients([9, 1, 9, 3])).value, 5)


def test_an_error_at_every_client_is_raised():
    with pytest.raises(KeyError, match="typo"):
        federated.map(lambda x: {}["typo"], federated.at_clients([1, 2]))


def test_a_sum_takes_the_broadest_dtype():
    assert_close(federated.sum(federated.at_clients({7: 0, 3: 0.75, 5: 2})).value, 2.75)


def test_clients_that_share_a_generator_or_a_shuffle_draw_anew():
    generator = tf.random.Generator.from_seed(1)
    shuffled = tf.data.Dataset.range(20).shuffle(20, seed=1).batch(20)
    fixed = tf.data.Dataset.range(20).shuffle(20, reshuffle_each_iteration=False).batch(20)

    def draws(_):
        drawn = [generator.normal([1]), next(iter(shuffled)), next(iter(fixed))]
        tf.random.set_seed(5)
        return [*drawn, tf.random.normal([1]), tf.random.Generator.from_seed(2).normal([1])]

    clients = federated.at_clients(int, 2)
    rounds = [federated.collect(federated.map(draws, clients)).value for _ in range(2)]
    kinds = zip(*rounds[0], *rounds[1], strict=True)
    assert [len({tuple(x.numpy()) for x in kind}) for kind in kinds] == [4, 4, 1, 1, 1]


def test_a_thousand_clients_need_no_memory_for_all():
    source = """
        import resource
        import numpy as np
        import tideflow as tf

        def peak():
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024

        before = peak()
        ids = tf.federated.at_clients(float, range(1000))
        large = tf.federated.map(lambda i: tf.fill([2**16], i), ids, threads=2)
        print(peak() - before, *np.unique(tf.federated.mean(large).value), peak() - before)
    """
    after_map, mean, after_mean = map(float, run_program(source).stdout.split())
    assert mean == 499.5
    assert max(after_map, after_mean) < 100  # Of 250 MB.


CLASSES = np.arange(600) % 10


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: federated.iid_partition(600, 7, seed),
        lambda seed: federated.shard_partition(CLASSES, 7, seed=seed),
        lambda seed: federated.dirichlet_partition(CLASSES, 7, 0.5, seed),
        lambda seed: federated.dirichlet_partition(CLASSES[:, None], 300, 1e-9, seed),
    ],
)
def test_a_partition_gives_each_example_to_one_client(make):
    partition = make(1)
    assert sorted(np.concatenate(partition)) == list(range(600))
    assert all(partition)
    assert partition == make(1) != make(2)


def test_shards_give_a_client_few_classes():
    partition = federated.shard_partition(CLASSES, 10, shards_per_client=2)
    assert {len(rows) for rows in partition} == {60}
    assert max(len(set(CLASSES[rows])) for rows in partition) == 2


@pytest.mark.parametrize("alpha", [0.1, 0.5, 10])
def test_dirichlet_shares_have_the_variance_of_the_distribution(alpha):
    labels = np.arange(200_000) % 400
    partition = federated.dirichlet_partition(labels, 5, alpha)
    shares = np.array([np.bincount(labels[rows], minlength=400) for rows in partition]) / 500
    assert shares.var() == pytest.approx(0.2 * 0.8 / (5 * alpha + 1), rel=0.1)


def test_sampling_favours_no_client():
    picks = [federated.sample_clients(10, 3, seed=0, round=turn) for turn in range(3000)]
    assert {len(set(pick)) for pick in picks} == {3}
    assert np.bincount(np.ravel(picks)) == pytest.approx([900] * 10, rel=0.1)


class Constant(keras.Model):
    """Predicts its weight, and keeps the mean of its last batch as batch normalization does."""

    def __init__(self):
        super().__init__()
        self.weight = self.add_weight((), "zeros")
        self.frozen = self.add_weight((), keras.initializers.Constant(0.1), trainable=False)
        self.norm = layers.BatchNormalization(momentum=0.0, center=False, scale=False)

    def call(self, x, training=None):
        return self.weight + 0 * self.norm(x, training=training)


def client(value, count):
    return np.full((count, 1), value, "float32"), np.full((count, 1), value, "float32")


def averaging(clients, rate=0.5, **options):
    """At a rate of 0.5, one step takes a client to its value."""
    model = Constant()
    model.compile(keras.optimizers.SGD(rate), "mse", metrics=["mae"])
    return federated.FederatedAveraging(model, clients, **options)


@pytest.mark.parametrize("form", [tuple, lambda arrays: tf.data.Dataset.from_tensors(arrays)])
def test_clients_count_by_their_examples(form):
    trainer = averaging([form(client(2, 1)), form(client(6, 3))])
    result = trainer.next_round()
    model = trainer.model
    assert_close([model.weight, model.norm.moving_mean], [5, [5]])
    assert model.frozen.numpy() == np.float32(0.1)
    assert (result.round, trainer.round, result.failures) == (1, 1, {})
    assert result.metrics == {"loss": (4 + 3 * 36) / 4, "mae": 5}
    assert result.clients == {0: (1, {"loss": 4, "mae": 2}), 1: (3, {"loss": 36, "mae": 6})}

    tested = trainer.evaluate([client(4, 3), client(8, 1)])
    assert (tested.metrics["mae"], tested.clients[1].metrics["mae"]) == (1.5, 3)
    assert (float(model.weight), trainer.round) == (5, 1)


def test_the_server_optimizer_keeps_its_state_and_that_of_the_clients_does_not():
    trainer = averaging(
        [client(8, 1)],
        client_optimizer=keras.optimizers.SGD(0.25, momentum=0.9),
        server_optimizer=keras.optimizers.SGD(0.5, momentum=0.5),
    )
    trainer.next_round()  # The client goes half way, to 4, and the server half of that.
    trainer.next_round()  # The client goes from 2 to 5.
    assert_close(trainer.model.weight, 2 + 0.5 * 2 + 0.5 * 3)


@pytest.mark.parametrize("optimizer", ["adam", "nadam"])
def test_clients_start_afresh_after_a_fit(optimizer):
    used, new = Constant(), Constant()
    for model in (used, new):
        model.compile(optimizer, "mse")
    used.fit(*client(-50, 1), epochs=3, verbose=0)
    used.weight.assign(0)
    for model in (used, new):
        federated.FederatedAveraging(model, [client(8, 1)], local_epochs=3).next_round()
    assert float(used.weight) == float(new.weight) > 0


def test_a_new_compile_takes_effect():
    trainer = averaging([client(8, 1)], rate=0.25)
    trainer.next_round()
    trainer.model.compile(keras.optimizers.SGD(1.0), "mae", metrics=["mse"])
    assert trainer.next_round().metrics == {"loss": 4, "mse": 16}
    assert float(trainer.model.weight) == 5


def test_the_logs_of_a_custom_step_are_reported():
    class Reporting(Constant):
        def train_step(self, data):
            return {"largest": tf.reduce_max(self(data[0]) + data[1])}

    model = Reporting()
    model.compile()
    result = federated.FederatedAveraging(model, [client(2, 1), client(6, 3)]).next_round()
    assert (result.metrics, result.clients[1].metrics) == ({"largest": 5}, {"largest": 6})


def test_a_model_that_cannot_be_saved_fails_the_round_and_not_the_client(tmp_path):
    (tmp_path / "client-1.safetensors/taken").mkdir(parents=True)
    trainer = averaging([client(2, 1), client(6, 3)])
    with pytest.raises(tf.errors.FileError, match="client-1"):
        trainer.next_round(tmp_path)
    assert (float(trainer.model.weight), trainer.round) == (0, 0)


def test_fedprox_pulls_a_client_towards_the_server():
    trainer = averaging([client(9, 1)], rate=0.1, proximal_strength=4.0, local_epochs=40)
    # The least of (w - 9)^2 + 2 (w - server)^2.
    for expected in (3, 5):
        trainer.next_round()
        assert_close(trainer.model.weight, expected)


def test_bad_clients_are_left_out_of_the_round():
    def load(index):
        return [client(np.nan, 1), client(6, 1), client(1, 0)][index]

    trainer = averaging(federated.ClientData.from_function(4, load))
    with pytest.warns(UserWarning, match="3 of 4 clients are dropped"):
        result = trainer.next_round()
    assert (float(trainer.model.weight), list(result.clients)) == (6, [1])
    for index, words in ((0, "NaN"), (2, "no examples"), (3, "IndexError")):
        assert words in result.failures[index]


def test_a_round_without_a_good_client_changes_nothing():
    trainer = averaging([client(np.nan, 1)])
    with pytest.raises(ValueError, match="every client has failed"):
        trainer.next_round()
    assert (float(trainer.model.weight), trainer.round) == (0, 0)


def test_the_results_do_not_depend_on_the_threads():
    one, four = (replica_programs.federated(tf.distribute.get_strategy(), n) for n in (1, 4))
    assert_close(four, one, tolerance=0)


def noisy_trainer(seed=1):
    tf.random.set_seed(seed)
    model = noisy_network()
    model.compile("adam", "mse")
    clients = federated.ClientData.from_partition((X, TARGETS), federated.iid_partition(35, 6))
    return federated.FederatedAveraging(
        model, clients, server_optimizer="adam", clients_per_round=3, batch_size=4
    )


def test_rounds_resume_exactly(tmp_path):
    whole = noisy_trainer()
    sampled = [list(whole.next_round().clients) for _ in range(2)]
    path = tf.train.Checkpoint(trainer=whole).save(tmp_path / "round")
    resumed = noisy_trainer(seed=2)
    tf.train.Checkpoint(trainer=resumed).restore(path)
    assert [resumed.next_round() for _ in range(2)] == [whole.next_round() for _ in range(2)]
    assert_close(resumed.model.get_weights(), whole.model.get_weights(), tolerance=0)
    assert sampled[0] != sampled[1]


def test_saving_the_models_of_a_round_changes_nothing(tmp_path):
    saving = noisy_trainer()
    result = saving.next_round(save_models_to=tmp_path)
    plain = noisy_trainer()
    assert result == plain.next_round()
    assert_close(saving.model.get_weights(), plain.model.get_weights(), tolerance=0)
    names = [f"client-{index}.safetensors" for index in result.clients] + ["server.safetensors"]
    assert sorted(path.name for path in tmp_path.iterdir()) == names


def test_the_saved_models_are_those_of_the_clients_and_the_server(tmp_path):
    trainer = averaging([client(2, 1), client(6, 3)])
    trainer.next_round(tmp_path)
    for name, expected in (("client-0", 2), ("client-1", 6), ("server", 5)):
        trainer.model.load_weights(tmp_path / f"{name}.safetensors")
        assert float(trainer.model.weight) == expected


def test_a_trainer_is_collected_with_its_model():
    trainer = averaging([client(2, 1)])
    trainer.next_round()
    model = weakref.ref(trainer.model)
    del trainer
    gc.collect()
    assert model() is None


TWO = federated.at_clients([1.0, 2.0])


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: TWO.value, "at the clients"),
        (lambda: federated.broadcast(TWO), "takes a value at the server"),
        (lambda: federated.broadcast(1.0), "`at_server` or `at_clients`"),
        (lambda: federated.map(max, federated.at_server(1), TWO), "Broadcast it first"),
        (lambda: federated.map(max, federated.at_clients([1]), TWO), "different clients"),
        (lambda: federated.sum(federated.broadcast(federated.at_server(1))), "which clients"),
        (lambda: federated.mean(TWO, federated.at_clients([0, 0])), "weights of all clients are 0"),
        (lambda: federated.mean(TWO, federated.at_clients([1, -1])), "client 1: .* cannot be -1"),
        (lambda: federated.sum(federated.at_clients([tf.ones(2), tf.ones(1)])), "client 1: it has"),
        (lambda: federated.map(lambda _: [Constant()], TWO), "Return `model.weights`"),
        (lambda: federated.map(layers.Dense(1), federated.at_clients([X])), "Build it before"),
        (lambda: federated.sequence_reduce(TWO, 0, max), "one client's dataset"),
        (lambda: federated.at_clients([]), "must be a client"),
        (lambda: federated.iid_partition(3, 4), "3 examples cannot be shared among 4"),
        (lambda: federated.dirichlet_partition(CLASSES, 2, 0.0), "`alpha`"),
        (lambda: federated.shard_partition(np.eye(4), 2), "one class number"),
        (lambda: federated.ClientData.from_partition((X, TARGETS), [[35]]), "the example 35"),
        (lambda: averaging([client(1, 1)], clients_per_round=2), "there are 1 clients"),
        (lambda: averaging([client(1, 1)], proximal_strength=-1), "cannot be -1"),
        (lambda: federated.FederatedAveraging(Constant(), [client(1, 1)]), "compile the model"),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(tf.errors.OpError, match=words):
        mistake()
