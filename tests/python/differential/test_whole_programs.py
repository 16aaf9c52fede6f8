"""Runs each script in `programs/` under TensorFlow, and with only its imports changed.

The two must print the same words, and the same numbers within a tolerance, so a script prints at
least four decimals. A group's `_reference_setup.py`, if it has one, runs first under TensorFlow.
"""

import contextlib
import itertools
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent.parent / "programs"
ENVIRONMENTS = {"v1": {"TF_USE_LEGACY_KERAS": "1"}}
TOLERANCE = 2e-4

IMPORT = re.compile(r"^(\s*(?:import|from) )tensorflow\b", re.MULTILINE)
NUMBER = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
TOKEN = re.compile(rf"{NUMBER.pattern}|\w+|\S")


def tokens_agree(ours, theirs):
    """Integers must be equal, but `tf.print` writes a whole float without its point."""
    if all(map(NUMBER.fullmatch, (ours, theirs))) and re.search("[.e]", ours + theirs):
        return math.isclose(float(ours), float(theirs), rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return ours == theirs


def differences(ours, theirs):
    """The pairs of lines that disagree. NumPy breaks lines by the width of its numbers."""

    def tokens(text):
        return [(token, line) for line in text.splitlines() for token in TOKEN.findall(line)]

    pairs = itertools.zip_longest(tokens(ours), tokens(theirs), fillvalue=("", "(nothing)"))
    lines = ((a[1], b[1]) for a, b in pairs if not tokens_agree(a[0], b[0]))
    return list(dict.fromkeys(lines))


def placed(source, name, folder):
    """Writes a script, with an empty folder beside it to work in."""
    (folder / "work").mkdir(parents=True)
    (folder / name).write_text(source, encoding="utf-8")
    return folder / name


@pytest.fixture(scope="module")
def server_for():
    """Gives a group's TensorFlow process, which starts when its first program is run."""
    servers = {}
    with contextlib.ExitStack() as stack:

        def find(group):
            if group not in servers:
                # Unbuffered, or what TensorFlow prints from C++ would overtake Python's lines.
                command = [sys.executable, "-u", Path(__file__).with_name("program_server.py")]
                quiet = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}
                server = subprocess.Popen(
                    [*command, *group.glob("_reference_setup.py")],
                    env=os.environ | quiet | ENVIRONMENTS.get(group.name, {}),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
                servers[group] = stack.enter_context(server)
            return servers[group]

        yield find
        for server in servers.values():
            server.stdin.close()


@pytest.mark.parametrize(
    "program",
    sorted(PROGRAMS.glob("*/[!_]*.py")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_program_prints_the_same(program, server_for, tmp_path):
    source = program.read_text(encoding="utf-8")
    changed = IMPORT.sub(r"\1tideflow", source)
    assert changed != source

    script = placed(changed, program.name, tmp_path / "tideflow")
    ours = subprocess.run(
        [sys.executable, script],
        cwd=script.parent / "work",
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert ours.returncode == 0, ours.stderr

    script = placed(source, program.name, tmp_path / "tensorflow")
    server = server_for(program.parent)
    print(script, file=server.stdin, flush=True)
    assert server.stdout.readline() == "0\n", script.with_name("stderr").read_text()
    theirs = script.with_name("stdout").read_text()

    assert NUMBER.search(theirs), "the program prints no number"
    report = [f"Tideflow:   {a}\nTensorFlow: {b}" for a, b in differences(ours.stdout, theirs)]
    assert not report, "\n".join(report[:8])


@pytest.mark.parametrize(
    ("ours", "theirs", "agree"),
    [
        ("loss [0.50001  2.]", "loss [ 0.5\n 2.00003]", True),
        ("1e-07 -0.0000", "0 0.0000", True),
        ("loss 0.501", "loss 0.5", False),
        ("100001", "100000", False),
        ("float32", "float64", False),
        ("1.0", "-1.0", False),
        ("1.0", "1.0 2.0", False),
        ("nan", "1.0", False),
    ],
)
def test_the_comparison_allows_only_rounding(ours, theirs, agree):
    assert (differences(ours, theirs) == []) == agree
