"""Learns word embeddings from a dictionary's text, by noise-contrastive estimation.

Each word predicts those around it. The test is to pick a held-out word's true neighbour among ten
words that are equally common, where knowing the frequencies alone gets one in ten.
"""

import argparse
import gzip
import re
import sys
from pathlib import Path

import numpy as np
from common import positive, require

import tideflow as tf

keras = tf.keras

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
WORDS, WIDTH, WINDOW = 10_000, 64, 4
BATCH, NOISE_WORDS, CANDIDATES = 2048, 256, 10


def read_words(path: Path) -> list[str]:
    data = require(path, "dict-gcide").read_bytes()
    text = (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode(errors="replace")
    # Without sources and etymologies, which are in brackets, and pronunciations, in backslashes.
    words = re.findall(r"[a-z]{2,}", re.sub(r"\[[^\]]*\]|\\[^\\\n]*\\", " ", text).lower())
    if len(words) < 10_000 or len(set(words)) < 2 * NOISE_WORDS:
        sys.exit(f"{path} needs 10000 words or more, of which {2 * NOISE_WORDS} differ.")
    return words


def pairs_in(ids: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each word with one near it. Unknown words are left out, and common ones thinned."""
    shares = np.bincount(ids)[ids] / len(ids)
    ids = ids[(ids > 0) & (random.random(len(ids)) < np.sqrt(1e-4 / shares))]
    offsets = random.integers(1, WINDOW + 1, len(ids)) * random.choice([-1, 1], len(ids))
    return ids, ids[(np.arange(len(ids)) + offsets) % len(ids)]


class SkipGram(keras.Model):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.embedding = keras.layers.Embedding(size, WIDTH)
        self.contexts = self.add_weight((size, WIDTH), "zeros")
        self.biases = self.add_weight((size,), keras.initializers.Constant(-np.log(size)))

    def call(self, words: tf.Tensor) -> tf.Tensor:
        return self.embedding(words)

    def compute_loss(self, x: tf.Tensor, y: tf.Tensor, y_pred: tf.Tensor, **_: object) -> tf.Tensor:
        size = self.biases.shape[0]
        losses = tf.nn.nce_loss(self.contexts, self.biases, y[:, None], y_pred, NOISE_WORDS, size)
        return tf.reduce_mean(losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DICTIONARY, help="text, which may be gzipped")
    parser.add_argument("--epochs", type=positive, default=10)
    arguments = parser.parse_args()

    keras.utils.set_random_seed(1)
    random = np.random.default_rng(1)
    words = tf.constant(read_words(arguments.data))
    lookup = keras.layers.StringLookup(max_tokens=WORDS)
    lookup.adapt(words)
    ids, vocabulary = lookup(words).numpy(), lookup.get_vocabulary()
    train, test = np.split(ids, [len(ids) * 19 // 20])

    model = SkipGram(len(vocabulary))
    model.compile(keras.optimizers.Adagrad(0.2, initial_accumulator_value=1e-6))
    for epoch in range(arguments.epochs):
        model.fit(*pairs_in(train, random), BATCH, epoch + 1, verbose=2, initial_epoch=epoch)

    vectors = model.embedding.embeddings.numpy()
    directions = tf.nn.l2_normalize(vectors, axis=1).numpy()
    for word in ("red", "horse", "three", "ship"):
        if word in vocabulary:
            nearest = np.argsort(-directions @ directions[vocabulary.index(word)])[1:7]
            print(f"{word}:", *(vocabulary[index] for index in nearest))

    centres, neighbours = pairs_in(test, random)
    decoys = [random.permutation(neighbours) for _ in range(CANDIDATES - 1)]
    candidates = np.stack([*decoys, neighbours], axis=1)
    # A logit estimates log p(neighbour | word), so without the frequency it is the association.
    logits = np.einsum("nd,ncd->nc", vectors[centres], model.contexts.numpy()[candidates])
    frequencies = np.bincount(pairs_in(train, random)[1], minlength=len(vocabulary)) + 1
    scores = logits + (model.biases.numpy() - np.log(frequencies))[candidates]
    found = np.mean(scores.argmax(axis=1) == CANDIDATES - 1)
    print(f"held-out neighbours found {found:.3f}, by chance {1 / CANDIDATES:.3f}")


if __name__ == "__main__":
    main()
