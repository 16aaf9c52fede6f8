"""Real processes under `mpirun`."""

import json
import os
import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import replica_programs
from logs import steps
from support import assert_close, mpirun

import tideflow as tf

HERE = Path(__file__).parent

PRELUDE = f"""
import json, os, signal, sys
sys.path.insert(0, {str(HERE)!r})
import numpy as np
import tideflow as tf
from replica_programs import BATCH, TARGETS, X, keras, layers, noisy_network

strategy = tf.distribute.MultiWorkerMirroredStrategy()
rank = strategy.worker_index

def report(value):
    with open(f"report-{{rank}}.json", "w") as file:
        json.dump(value, file, default=lambda x: np.asarray(x).tolist())

def compiled(model=noisy_network):
    with strategy.scope():
        model = model()
        model.compile(keras.optimizers.SGD(0.02, momentum=0.9), "mse")
    return model
"""


def launch(workers, folder, source, **environment):
    program = [sys.executable, "-c", PRELUDE + textwrap.dedent(source)]
    return subprocess.run(
        mpirun(workers, *program) if workers else program,
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def reports(workers, folder, source):
    result = launch(workers, folder, source)
    assert result.returncode == 0, result.stderr
    return [
        json.loads((folder / f"report-{rank}.json").read_text()) for rank in range(workers or 1)
    ]


@pytest.fixture(scope="module", params=[1, 2, 3])
def results_by_worker(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    command = mpirun(request.param, sys.executable, HERE / "replica_programs.py", folder)
    subprocess.run(command, timeout=300, check=True)
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(request.param)]


@pytest.mark.parametrize("name", replica_programs.PROGRAMS)
def test_workers_give_the_numbers_of_one_replica(name, results_by_worker):
    chief, *others = (results[name] for results in results_by_worker)
    assert_close(chief, replica_programs.on_one_replica(name))
    for other in others:
        assert_close(other, chief, tolerance=0)


def test_clients_on_workers_give_the_bits_of_clients_on_threads(results_by_worker):
    expected = replica_programs.federated(tf.distribute.get_strategy())
    for results in results_by_worker:
        assert_close(results["federated"], expected, tolerance=0)


def test_the_script_runs_alone_but_not_under_another_launcher(tmp_path):
    source = "report([strategy.num_replicas_in_sync, strategy.is_chief])"
    assert reports(0, tmp_path, source) == [[1, True]]
    cluster = json.dumps({"cluster": {"worker": ["localhost:1", "localhost:2"]}})
    assert "mpirun -n 2" in launch(0, tmp_path, source, TF_CONFIG=cluster).stderr
    assert "--mpi=pmix" in launch(0, tmp_path, source, SLURM_STEP_NUM_TASKS="4").stderr


def test_workers_start_from_the_chiefs_weights_and_order_and_share_the_cores(tmp_path):
    first, second = reports(
        2,
        tmp_path,
        """
        tf.random.set_seed(rank)
        with strategy.scope():
            early = keras.Sequential([keras.Input((6,)), layers.Dense(3)])
        late = keras.Sequential([keras.Input((6,)), layers.Dense(3)])
        with strategy.scope():
            late.compile("sgd", "mse")
        late.fit(tf.data.Dataset.from_tensor_slices((X, TARGETS)).shuffle(35).batch(8), verbose=0)
        batches = strategy.distribute_dataset(tf.data.Dataset.range(9).shuffle(9).batch(9))
        rows = strategy.gather(next(iter(batches)))
        threads = tf.config.threading.get_intra_op_parallelism_threads()
        report([early.get_weights(), late.get_weights(), sorted(rows.numpy()), threads])
        """,
    )
    assert first == second
    assert first[2] == list(range(9))
    cores = tf.config.threading.get_intra_op_parallelism_threads()
    assert first[3] == (cores if "OMP_NUM_THREADS" in os.environ else max(cores // 2, 1))


def test_workers_may_read_their_own_data_of_different_lengths(tmp_path):
    source = """
        def own(context):
            rows = slice(0, 3) if context.input_pipeline_id == 0 else slice(3, 12)
            return tf.data.Dataset.from_tensor_slices((X[rows], TARGETS[rows])).batch(2)

        model = compiled(lambda: keras.Sequential([keras.Input((6,)), layers.Dense(3)]))
        found = model.evaluate(strategy.distribute_datasets_from_function(own), verbose=0)
        report([found, np.mean((model(X[:12]) - TARGETS[:12]) ** 2)])
    """
    for found, expected in reports(2, tmp_path, source):
        assert found == pytest.approx(expected, rel=1e-5)


def test_only_the_chief_writes_and_any_worker_can_stop_the_run(tmp_path):
    source = """
        def stop(epoch, logs):
            model.stop_training = rank == 1 and epoch == 1

        model, folder = compiled(), f"of-{rank}"
        calls = keras.callbacks
        history = model.fit(X, TARGETS, BATCH, epochs=9, verbose=2, callbacks=[
            calls.TensorBoard(folder),
            calls.CSVLogger(f"{folder}/log.csv"),
            calls.ModelCheckpoint(f"{folder}/model.safetensors"),
            calls.BackupAndRestore(f"{folder}/backup"),
            calls.LambdaCallback(on_epoch_end=stop),
        ])
        tf.train.CheckpointManager(tf.train.Checkpoint(model=model), folder, 1).save()
        report(history.epoch)
    """
    result = launch(2, tmp_path, source)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Epoch 1/9") == 1
    assert {(tmp_path / f"report-{rank}.json").read_text() for rank in range(2)} == {"[0, 1]"}
    assert not (tmp_path / "of-1").exists()
    assert steps(tmp_path / "of-0/train", "epoch_loss") == [0, 1]
    written = {path.name for path in (tmp_path / "of-0").iterdir()}
    assert {"log.csv", "model.safetensors", "ckpt-1.safetensors"} <= written


RESUMING = """
    def end(batch, logs):
        seen.append(model.steps_trained)
        if rank == 1 and model.steps_trained == {at}:
            os.kill(os.getpid(), signal.{signal})

    tf.random.set_seed(1)
    model, seen = compiled(), []
    model.fit(X, TARGETS, BATCH, epochs=5, verbose=0, callbacks=[
        keras.callbacks.BackupAndRestore("backup", save_freq=3),
        keras.callbacks.LambdaCallback(on_train_batch_end=end),
    ])
    report([seen[0], model.get_weights()])
"""


@pytest.mark.parametrize(
    ("signal", "then", "first_step", "tolerance"),
    [("SIGKILL", 2, 10, 0), ("SIGKILL", 3, 10, 1e-5), ("SIGTERM", 0, 12, 1e-5)],
)
def test_killing_a_worker_ends_the_job_and_the_next_resumes(
    signal, then, first_step, tolerance, tmp_path
):
    undisturbed = RESUMING.format(at=-1, signal=signal)
    _, expected = reports(2, tmp_path, undisturbed)[0]
    killed = launch(2, tmp_path, RESUMING.format(at=11, signal=signal))
    assert killed.returncode != 0
    assert "rank 1" in killed.stderr + killed.stdout
    step, weights = reports(then, tmp_path, undisturbed)[0]
    assert step == first_step
    assert_close([np.array(weight) for weight in weights], expected, tolerance)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            "compiled(lambda: keras.Sequential([keras.Input((6,)), layers.Dense(3 + rank)]))",
            ["different models", "float32[6, 3]", "float32[6, 4]"],
        ),
        (
            "compiled(lambda: keras.Sequential([layers.Dense(3, ['relu', 'tanh'][rank])]))"
            ".fit(X, TARGETS)",
            ["different models", "relu", "tanh"],
        ),
        (
            "compiled(lambda: keras.Sequential([keras.Input((6,))]"
            " + [layers.Dense(3) for _ in range(1 + rank)])).fit(X, TARGETS)",
            ["different models", "float32[3, 3]"],
        ),
        (
            "w = tf.Variable(1.0)\n"
            "strategy.run(lambda: keras.optimizers.SGD().apply_gradients([(1.0, w)]))",
            ["outside the strategy's scope"],
        ),
        (
            "with strategy.scope(): tf.federated.map(float, tf.federated.at_clients(int, [rank]))",
            ["name different clients"],
        ),
        (
            "with strategy.scope():\n"
            "    tf.federated.map(lambda _: strategy.barrier(), tf.federated.at_clients(int, 4))",
            ["cannot wait for the others"],
        ),
        ("if rank == 0: strategy.barrier()", ["Worker 1 has ended"]),
        (
            "try: strategy.run(lambda: 1 / (1 - rank))\n"
            "except ZeroDivisionError: import time; time.sleep(60)",
            ["Worker 1 has failed", "ZeroDivisionError"],
        ),
    ],
)
def test_workers_that_disagree_end_with_the_cause(source, words, tmp_path):
    result = launch(2, tmp_path, source)
    assert result.returncode != 0
    for word in words:
        assert word in result.stderr


def test_an_error_on_all_workers_can_be_caught_and_different_data_is_warned_of(tmp_path):
    source = """
        import warnings
        model = compiled()
        try:
            model.fit(X, TARGETS[:, :2], verbose=0)
        except ValueError:
            with warnings.catch_warnings(record=True) as caught:
                model.fit(X + rank, TARGETS, verbose=0)
            report([model.steps_trained, ["different data" in str(w.message) for w in caught]])
    """
    assert reports(2, tmp_path, source) == [[2, [True]], [2, []]]


def test_workers_whose_weights_drift_apart_are_warned_and_end_alike(tmp_path):
    source = """
        model = compiled()
        faster = [keras.callbacks.LearningRateScheduler(lambda epoch: 0.2)]
        model.fit(X, TARGETS, BATCH, verbose=0, callbacks=faster if rank == 0 else [])
        report(model.get_weights())
    """
    assert "drifted apart" in launch(2, tmp_path, source).stderr
    assert (tmp_path / "report-0.json").read_text() == (tmp_path / "report-1.json").read_text()


def test_a_client_that_fails_on_one_worker_is_dropped_on_all(tmp_path):
    source = """
        with strategy.scope():
            ids = tf.federated.at_clients([0, 1])
            results = tf.federated.map(lambda i: (tf.constant(6 / i), rank), ids)
        report([list(results.failures), tf.federated.collect(results).value,
                tf.federated.mean(results[0]).value])
    """
    assert reports(3, tmp_path, source) == [[[0], [[6, 2]], 6]] * 3
