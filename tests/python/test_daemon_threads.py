"""A program may end while a daemon thread is inside the library."""

import pytest
from support import run_program

PROGRAM = """
import threading, time
import numpy as np
import tideflow as tf

started = threading.Event()
x, y = np.ones((8, 2), "float32"), np.ones((8, 1), "float32")
model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")

def linger():
    started.set()
    while True:
        time.sleep(0.001)

class Announcing(tf.keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        started.set()

class Lingering(tf.keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        linger()

def batches():
    yield x, y
    linger()

def draw(bar):
    for step in range(10**9):
        bar.update(step, [("loss", 0.5)])
        started.set()

class Slow:
    # Keeps the interpreter ending for long enough that the thread asks for its lock.
    def __del__(self, sleep=time.sleep):
        sleep(0.1)

tf.slow = Slow()
threading.Thread(target=lambda: {work}, daemon=True).start()
assert started.wait(60)
"""

WORK = {
    "fit": "model.fit(x, y, epochs=10**9, verbose=0, callbacks=[Announcing()])",
    "fit with progress": "model.fit(x, y, epochs=10**9, callbacks=[Announcing()])",
    "a callback": "model.fit(x, y, verbose=0, callbacks=[Lingering()])",
    "a generator": "model.fit(batches(), verbose=0)",
    "Progbar": "draw(tf.keras.utils.Progbar(10**9))",
    "ProgressBar": "draw(tf.summary.ProgressBar(10**9, interval=0))",
}


@pytest.mark.parametrize("name", WORK)
def test_the_process_exits_cleanly(name):
    # Python itself aborts if any daemon thread is writing to a buffered stream when it ends.
    assert "Traceback" not in run_program(PROGRAM.format(work=WORK[name]), "-u").stderr
