"""The spelling-to-sound example, run on a made-up language."""

import itertools
import re
import runpy
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/cmudict.py"


def run(*arguments):
    command = [sys.executable, EXAMPLE, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_it_learns_to_pronounce_new_words(tmp_path):
    sounds = {"a": "AA", "b": "B", "e": "", "x": "K S"}
    words = ["a" + "".join(rest) for n in (2, 3, 4) for rest in itertools.product(sounds, repeat=n)]
    path = tmp_path / "made-up.dict"
    path.write_text("".join(f"{word} {' '.join(map(sounds.get, word))}\n" for word in words))
    options = "--units 16 --batch-size 16 --epochs 25 --learning-rate 0.02"
    result = run("--data", path, *options.split())
    assert "302 words to train on, 34 held out" in result.stdout, result.stderr
    rates = dict(re.findall(r"(\w+): word error rate ([\d.]+)%", result.stdout))
    assert float(rates["greedy"]) < 20
    assert float(rates["beam"]) < 20


def test_variants_stay_together_and_any_counts_as_right(tmp_path):
    example = runpy.run_path(str(EXAMPLE))
    path = tmp_path / "variants.dict"
    path.write_text("".join(f"w{n} A B\nw{n}(2) C D E\n" for n in range(20)))
    training, test = example["split_by_word"](example["read_dictionary"](path))
    assert (len(training), len(test), training.keys() & test.keys()) == (18, 2, set())
    guesses = dict(zip(test, [("C", "D", "E"), ("A",)], strict=True))
    assert example["error_rates"](guesses, test) == (1 / 2, 1 / 5)


def test_missing_data_names_the_package(tmp_path):
    result = run("--data", tmp_path / "nothing")
    assert result.returncode == 1
    assert "pocketsphinx-en-us" in result.stderr
