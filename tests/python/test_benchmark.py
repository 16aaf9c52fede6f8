"""The benchmark's TensorFlow program trains on Tideflow as it does on TensorFlow."""

import importlib
from pathlib import Path

import pytest

# From `python bench/measure.py tensorflow WORKLOAD`.
TENSORFLOW_LOSSES = {
    "mlp": [2.44572, 1.88727, 1.47437],
    "cnn": [2.51263, 3.6399, 4.33017],
    "critic": [3.58472, 3.50601, 3.4291],
}


@pytest.mark.parametrize("name", TENSORFLOW_LOSSES)
def test_the_first_losses_are_tensorflows(name, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    workload = importlib.import_module("workloads").WORKLOADS[name]()
    step = importlib.import_module("backend_tf").Backend("tideflow").make_step(workload)
    assert [step() for _ in range(3)] == pytest.approx(TENSORFLOW_LOSSES[name], rel=1e-3)
