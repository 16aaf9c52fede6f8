"""The examples of recurrent layers, run briefly on made-up data."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import write_striped_images

ROOT = Path(__file__).parents[2]
CHAR_LM = [sys.executable, ROOT / "examples/char_lm.py"]
GRID_LSTM = ROOT / "build/dev/examples/grid_lstm"

needs_build = pytest.mark.skipif(not GRID_LSTM.exists(), reason="`make build` builds the example")


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_the_language_model_learns_a_repeated_line(tmp_path):
    (tmp_path / "text").write_text("ebb and flow\n" * 1000)
    result = run(*CHAR_LM, "--data", tmp_path / "text", "--steps", "150", "--units", "32")
    assert "ebb and flow" in result.stdout, result.stderr
    assert float(result.stdout.split()[-1]) < 0.5


@needs_build
def test_the_grid_lstm_learns_which_row_is_bright(tmp_path):
    write_striped_images(tmp_path)
    result = run(GRID_LSTM, "--data", tmp_path, "--steps", "100")
    assert result.stdout.startswith("test accuracy"), result.stderr
    assert float(result.stdout.split()[-1]) > 0.95


@pytest.mark.parametrize(
    ("command", "package"),
    [(CHAR_LM, "dict-gcide"), pytest.param([GRID_LSTM], "fashion-mnist", marks=needs_build)],
)
def test_missing_data_names_the_package(command, package, tmp_path):
    result = run(*command, "--data", tmp_path / "absent")
    assert result.returncode == 1
    assert package in result.stderr
