"""Trains a hand-written LSTM to predict a dictionary's next character, then lets it write.

The cell also outputs its gates. Each sampled line is shown above a line of digits, which say how
much of its memory the cell kept on reading each character, from 0 (the least) to 9 (the most).
"""

import argparse
import gzip
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
from common import positive, require

import tideflow as tf

layers = tf.keras.layers

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
CHARACTERS = 128  # ASCII
BATCH, LENGTH = 64, 64
PEAK_LEARNING_RATE = 1e-2


class OpenLSTMCell(layers.Layer):
    """An LSTM with a product for each gate. Tideflow merges them, and drops unused outputs."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self.state_size = [units, units]
        names = ("input", "forget", "output", "candidate")
        self.from_input = {name: layers.Dense(units) for name in names}
        self.from_state = {name: layers.Dense(units, use_bias=False) for name in names}

    def call(self, x: tf.Tensor, states: list[tf.Tensor]) -> Any:
        h, c = states
        z = {name: self.from_input[name](x) + self.from_state[name](h) for name in self.from_input}
        candidate = tf.tanh(z.pop("candidate"))
        gates = {name: tf.sigmoid(value) for name, value in z.items()}
        c = gates["forget"] * c + gates["input"] * candidate
        h = gates["output"] * tf.tanh(c)
        return (h, gates), [h, c]


class LanguageModel(layers.Layer):
    def __init__(self, units: int) -> None:
        super().__init__()
        self.embedding = layers.Embedding(CHARACTERS, 32)
        self.rnn = layers.RNN(OpenLSTMCell(units), return_sequences=True)
        self.head = layers.Dense(CHARACTERS)

    def call(self, text: tf.Tensor) -> tf.Tensor:
        """The mean loss of predicting each character of [batch, time] from those before it."""
        h, _gates = self.rnn(self.embedding(text[:, :-1]))
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(text[:, 1:], self.head(h))
        return tf.reduce_mean(losses)


def read_text(path: Path) -> np.ndarray:
    data = require(path, "dict-gcide").read_bytes()
    codes = np.frombuffer(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data, np.uint8)
    # Without indentation and other runs of spaces.
    is_indent = (codes == ord(" ")) & (np.roll(codes, 1) <= ord(" "))
    codes = codes[(codes < CHARACTERS) & ~is_indent]
    if len(codes) < 100 * LENGTH:
        sys.exit(f"{path} has {len(codes)} ASCII characters, but {100 * LENGTH} are needed.")
    return codes


def random_batch(text: np.ndarray, random: np.random.Generator) -> np.ndarray:
    starts = random.integers(len(text) - LENGTH, size=(BATCH, 1))
    return text[starts + np.arange(LENGTH + 1)].astype(np.int32)


def train(model: LanguageModel, text: np.ndarray, steps: int) -> None:
    optimizer = tf.keras.optimizers.Adam(global_clipnorm=1.0)

    @tf.function
    def step(batch: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = model(batch)
        progress = tf.cast(optimizer.iterations, tf.float32) / steps
        optimizer.learning_rate.assign(PEAK_LEARNING_RATE * (1 - progress))
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
        return loss

    random = np.random.default_rng(1)
    for done in range(1, steps + 1):
        loss = float(step(random_batch(text, random)))
        if done % 100 == 0:
            print(f"step {done}/{steps}  bits per character {loss / math.log(2):.3f}", flush=True)


def bits_per_character(model: LanguageModel, text: np.ndarray) -> float:
    random = np.random.default_rng(2)
    loss = tf.function(model)
    return float(np.mean([loss(random_batch(text, random)) for _ in range(50)])) / math.log(2)


def sample(model: LanguageModel, count: int, temperature: float) -> tuple[str, np.ndarray]:
    """Steps the cell at batch 1. Returns its text, and the mean forget gate at each character."""

    @tf.function
    def step(character: tf.Tensor, states: list[tf.Tensor]) -> Any:
        (h, gates), states = model.rnn.cell(model.embedding(character), states)
        following = tf.random.categorical(model.head(h) / temperature, 1, dtype=tf.int32)[0]
        return following, states, tf.reduce_mean(gates["forget"])

    character, states = tf.constant([ord("\n")]), model.rnn.get_initial_state(1)
    text, kept = "", []
    for _ in range(count):
        text += chr(int(character[0]))
        character, states, forget = step(character, states)
        kept.append(float(forget))
    return text, np.array(kept)


def show(text: str, kept: np.ndarray) -> None:
    deciles = np.searchsorted(np.quantile(kept, np.arange(1, 10) / 10), kept)
    digits = "".join(c if c == "\n" else str(d) for c, d in zip(text, deciles, strict=True))
    for line, below in zip(text.split("\n"), digits.split("\n"), strict=True):
        print("".join(c if c.isprintable() else "?" for c in line), below, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DICTIONARY, help="text, which may be gzipped")
    parser.add_argument("--steps", type=positive, default=3000, help="batches to train on")
    parser.add_argument("--units", type=positive, default=128, help="the width of the cell")
    parser.add_argument("--sample", type=positive, default=500, help="characters to write")
    arguments = parser.parse_args()

    text = read_text(arguments.data)
    cut = len(text) * 19 // 20
    tf.random.set_seed(1)
    model = LanguageModel(arguments.units)
    train(model, text[:cut], arguments.steps)
    show(*sample(model, arguments.sample, temperature=0.7))
    print(f"held-out bits per character {bits_per_character(model, text[cut:]):.3f}")


if __name__ == "__main__":
    main()
