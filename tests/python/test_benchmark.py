"""The benchmark's TensorFlow program trains on Tideflow as it does on TensorFlow."""

import gzip
import importlib
from pathlib import Path

import numpy as np
import pytest
from logs import tags
from support import write_idx

import tideflow as tf

# From `python bench/measure.py tensorflow WORKLOAD`.
TENSORFLOW_LOSSES = {
    "mlp": [2.44572, 1.88727, 1.47437],
    "cnn": [2.51263, 3.6399, 4.33017],
    "critic": [3.58472, 3.50601, 3.4291],
    "stock_lstm": [4.16769, 4.16134, 4.15502],
    "custom_cell": [4.18344, 4.17671, 4.16997],
    "grid_lstm": [2.99881, 2.99866, 2.99851],
    # From JAX, because TensorFlow's differ from it by 3e-5.
    "seq2seq": [4.61162, 4.60522, 4.599],
    "generate": [0.400718, 0.400718, 0.400718],
    "gru_cell": [3.569322, 3.556529, 3.543895],
    "norm_cell": [3.529801, 3.519293, 3.508883],
    "masked_cell": [3.490472, 3.482129, 3.47381],
    "odd_widths": [3.485782, 3.476131, 3.466489],
    "batch_one": [3.478144, 3.453907, 3.429679],
    # From JAX, because Keras's Adam squares the gradients of a repeated token one by one.
    "transformer": [5.806318, 5.088593, 4.850982],
}


@pytest.mark.parametrize("name", TENSORFLOW_LOSSES)
def test_the_first_losses_are_tensorflows(name, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    workload = importlib.import_module("workloads").WORKLOADS[name]()
    step = importlib.import_module("backend_tf").Backend("tideflow").make_step(workload)
    # A step changes the recurrent losses only in their fifth digit.
    tolerance = 1e-3 if name == "cnn" else 1e-5
    assert [step() for _ in range(3)] == pytest.approx(TENSORFLOW_LOSSES[name], rel=tolerance)


def test_the_program_that_times_fit_learns(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    labels = np.arange(60) % 10
    images = np.zeros((60, 28, 28))
    images[np.arange(60), labels] = 255
    for part in ("train", "t10k"):
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            write_idx(tmp_path / "plain", array)
            packed = gzip.compress((tmp_path / "plain").read_bytes())
            (tmp_path / f"{part}-{name}-ubyte.gz").write_bytes(packed)
    results = importlib.import_module("fit").measure("tideflow", tmp_path, 3, 16, seconds=0)
    assert sorted(results) == ["accuracy", "bare_s", "fit_s", "predict_us"]
    assert results["accuracy"] > 0.9


def test_the_program_that_times_logging_logs_ten_scalars(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    program = importlib.import_module("logging_and_saving")
    with tf.summary.create_file_writer(tmp_path).as_default():
        assert float(program.mlp_step()(10)) == pytest.approx(TENSORFLOW_LOSSES["mlp"][0], rel=1e-5)
    assert len(tags(tmp_path)) == 10


def test_the_report_gives_the_lead_over_the_fastest_peer(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")

    def run(**times):
        return {name: {"step_ms": time, "gflops": 100 / time} for name, time in times.items()}

    figures = {
        "product": run(**{"tideflow": 1, "jax": 3, "tensorflow-xla": 0.5}),
        "mlp": run(**{"tideflow": 2, "jax": 6, "tensorflow-xla": 8}),
    }
    table = importlib.import_module("report").table(
        figures, {"Busy": {"mlp": run(tideflow=4, jax=5)}}
    )
    assert table.replace("\N{MULTIPLICATION SIGN}", "x").splitlines()[2:4] == [
        "| `product` | 1 | 3 | **0.5** | 50% | 0.50x |  |",
        "| `mlp` | **2** | 6 | 8 | 25% | 3.00x | 1.25x |",
    ]
