"""The C++ example, run on a small made-up data set."""

import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support import write_striped_images

DEMO = Path(__file__).parents[2] / "build/dev/examples/fashion_mnist"
EXIT_INTERRUPTED = 130

pytestmark = pytest.mark.skipif(not DEMO.exists(), reason="`make build` builds the example")


def last_checkpoint(run_dir):
    paths = (run_dir / "checkpoints").glob("*.safetensors")
    newest = max(paths, key=lambda path: int(re.findall(r"\d+", path.name)[-1]))
    return safetensors.numpy.load_file(newest)


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_striped_images(folder)
    return [DEMO, "--data", folder, "--epochs", "8", "--run-dir"]


@pytest.fixture(scope="module")
def unbroken(command, tmp_path_factory):
    """What a run that nothing interrupts prints, and its last checkpoint."""
    run_dir = tmp_path_factory.mktemp("unbroken")
    output = subprocess.check_output([*command, run_dir], text=True, timeout=120)
    return output, last_checkpoint(run_dir)


def test_the_last_line_reports_what_was_learned(unbroken):
    output, _ = unbroken
    match = re.fullmatch(r"test accuracy (\d\.\d{4})", output.splitlines()[-1])
    assert match
    assert float(match[1]) > 0.95


def test_an_interrupted_run_ends_with_the_same_tensors(command, unbroken, tmp_path):
    with subprocess.Popen([*command, tmp_path], stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("epoch 1/")
        time.sleep(0.03)  # Any moment would do, but the middle of an epoch is the harder case.
        process.send_signal(signal.SIGINT)
        assert "Saved" in process.communicate(timeout=120)[1]
    assert process.returncode == EXIT_INTERRUPTED

    resumed = subprocess.run(
        [*command, tmp_path], capture_output=True, text=True, timeout=120, check=True
    )
    assert resumed.stderr.startswith("Resuming from")
    output, tensors = unbroken
    assert resumed.stdout == output
    assert any(name.startswith("model") for name in tensors)
    np.testing.assert_equal(last_checkpoint(tmp_path), tensors)
