"""Runs scripts under TensorFlow, each in a child of one process, which pays for the import.

Each line of input names a script. It runs in the folder `work` beside it, and prints to the files
`stdout` and `stderr` there. The answer is a line with its exit status. An argument names a script
to run first, which may supply names that TensorFlow has dropped.
"""

import os
import runpy
import signal
import sys
from pathlib import Path

import tensorflow

TIME_LIMIT = 600


def next_script_in_child():
    """Returns only in a child, or with None at the end of the input."""
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            return Path(line.rstrip("\n"))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    return None


def run(script):
    signal.alarm(TIME_LIMIT)
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        with (script.parent / name).open("w") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(script.parent / "work")
    sys.argv = [str(script)]
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    # Keras loads lazily. No op may run here, because TensorFlow's threads would not survive a fork.
    assert tensorflow.keras.Model
    for setup in sys.argv[1:]:
        runpy.run_path(setup)
    if script := next_script_in_child():
        run(script)
