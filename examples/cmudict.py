"""Learns to pronounce English words from their spelling, with an attention LSTM on CMUdict.

It prints word and phone error rates on words that it has never seen.
"""

import argparse
import random
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import tideflow as tf
from tideflow import seq2seq

SEED = 1
HELD_OUT_SHARE = 0.1
TEST_BATCH_SIZE = 256
PADDING, START, END = range(3)
TOKENS = tf.TensorSpec([None, None], tf.int32)

Phones = tuple[str, ...]
Dictionary = dict[str, list[Phones]]


def read_dictionary(path: Path) -> Dictionary:
    """Each word's pronunciations. The file lists a second one under "word(2)"."""
    if not path.is_file():
        sys.exit(f"There is no file {path}. Install pocketsphinx-en-us, or pass --data.")
    dictionary: Dictionary = {}
    for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        if len(fields := line.split()) > 1:
            dictionary.setdefault(re.sub(r"(?<=.)\(\d+\)$", "", fields[0]), []).append(
                tuple(fields[1:])
            )
    if len(dictionary) * HELD_OUT_SHARE < 1:
        sys.exit(f"{path} has {len(dictionary)} lines like 'word W ER D', too few to hold any out.")
    return dictionary


def split_by_word(dictionary: Dictionary) -> tuple[Dictionary, Dictionary]:
    """For training and for testing. All of a word's pronunciations go to the same side."""
    words = sorted(dictionary)
    random.Random(SEED).shuffle(words)
    held_out = round(len(words) * HELD_OUT_SHARE)
    return (
        {word: dictionary[word] for word in words[held_out:]},
        {word: dictionary[word] for word in words[:held_out]},
    )


class Vocabulary:
    def __init__(self, symbols: set[str]) -> None:
        self.symbols = ["<padding>", "<start>", "<end>", *sorted(symbols)]
        self.ids = {symbol: index for index, symbol in enumerate(self.symbols)}

    def encode(self, sequence: Sequence[str]) -> list[int]:
        return [self.ids[symbol] for symbol in sequence]

    def decode(self, ids: list[int]) -> Phones:
        return tuple(self.symbols[index] for index in ids[: [*ids, END].index(END)])


def padded(rows: Sequence[list[int]], width: int) -> np.ndarray:
    return np.array([row + [PADDING] * (width - len(row)) for row in rows], np.int32)


class Pronouncer(tf.Module):
    def __init__(self, letters: int, phones: int, units: int) -> None:
        layers = tf.keras.layers
        self.letter_embedding = layers.Embedding(letters, 48, "random_normal", mask_zero=True)
        self.phone_embedding = layers.Embedding(phones, 48, "random_normal")
        self.encoder = layers.Bidirectional(
            layers.LSTM(units, return_sequences=True, return_state=True)
        )
        self.cell = seq2seq.AttentionWrapper(
            layers.LSTMCell(2 * units),
            seq2seq.LuongAttention(2 * units),
            attention_layer=layers.Dense(units, "tanh"),
        )
        self.head = layers.Dense(phones)

    def encode(self, words: tf.Tensor) -> Any:
        """The decoder's first state. The embedding's mask keeps attention off the padding."""
        memory, h, c, backward_h, backward_c = self.encoder(self.letter_embedding(words))
        state = [tf.concat([h, backward_h], 1), tf.concat([c, backward_c], 1)]
        return self.cell.initial_state_for(memory, cell_state=state)

    def loss(self, words: tf.Tensor, phones: tf.Tensor) -> tf.Tensor:
        earlier = tf.pad(phones[:, :-1], [[0, 0], [1, 0]], constant_values=START)
        helper = seq2seq.TrainingHelper(self.phone_embedding(earlier))
        decoder = seq2seq.BasicDecoder(self.cell, helper, self.encode(words), self.head)
        logits = seq2seq.dynamic_decode(decoder, training=True)[0].rnn_output
        return seq2seq.sequence_loss(logits, phones, phones != PADDING)

    def greedy(self, words: tf.Tensor, limit: int) -> tf.Tensor:
        starts = tf.fill(tf.shape(words)[:1], START)
        helper = seq2seq.GreedyEmbeddingHelper(self.phone_embedding, starts, END)
        decoder = seq2seq.BasicDecoder(self.cell, helper, self.encode(words), self.head)
        return seq2seq.dynamic_decode(decoder, maximum_iterations=limit)[0].sample_id

    def search(self, words: tf.Tensor, limit: int, width: int) -> tf.Tensor:
        starts = tf.fill(tf.shape(words)[:1], START)
        decoder = seq2seq.BeamSearchDecoder(
            self.cell, self.phone_embedding, starts, END, self.encode(words), width, self.head
        )
        return seq2seq.dynamic_decode(decoder, maximum_iterations=limit)[0].predicted_ids[:, :, 0]


def train(
    model: Pronouncer, pairs: list[tuple[list[int], list[int]]], settings: argparse.Namespace
) -> None:
    firsts = list(range(0, len(pairs), settings.batch_size))
    optimizer = tf.keras.optimizers.Adam(global_clipnorm=1.0)

    @tf.function(input_signature=[TOKENS, TOKENS])
    def step(words: tf.Tensor, phones: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = model.loss(words, phones)
        # The rate rises over the first 2% of the steps, and then falls to 0.
        progress = tf.cast(optimizer.iterations, tf.float32) / (settings.epochs * len(firsts))
        optimizer.learning_rate.assign(
            settings.learning_rate * tf.minimum(50 * progress, 1 - progress)
        )
        variables = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
        return loss

    def width_of(pair: tuple[list[int], list[int]]) -> int:
        return max(map(len, pair))

    shuffle = random.Random(SEED).shuffle
    for epoch in range(1, settings.epochs + 1):
        # Pairs of one width share a batch, so little is padding, and there are few shapes to plan.
        shuffle(pairs)
        pairs.sort(key=width_of)
        shuffle(firsts)
        bar = tf.summary.ProgressBar(len(firsts), label=f"epoch {epoch}/{settings.epochs}")
        total = 0.0
        for done, first in enumerate(firsts, 1):
            batch = pairs[first : first + settings.batch_size]
            words, phones = (padded(rows, width_of(batch[-1])) for rows in zip(*batch, strict=True))
            total += float(step(words, phones))
            bar.update(done, [("loss", total / done)])
        bar.finish()


def pronounce(
    words: list[str],
    decode: Callable[[tf.Tensor], tf.Tensor],
    letters: Vocabulary,
    phones: Vocabulary,
) -> dict[str, Phones]:
    compiled = tf.function(decode, input_signature=[TOKENS])
    by_length = sorted(words, key=len)
    guesses: dict[str, Phones] = {}
    for first in range(0, len(words), TEST_BATCH_SIZE):
        batch = by_length[first : first + TEST_BATCH_SIZE]
        ids = compiled(padded([letters.encode(word) for word in batch], len(batch[-1])))
        guesses.update(zip(batch, map(phones.decode, ids.numpy().tolist()), strict=True))
    return guesses


def edit_distance(a: Phones, b: Phones) -> int:
    above = list(range(len(b) + 1))
    for i, x in enumerate(a):
        row = [i + 1]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
        above = row
    return above[-1]


def error_rates(guesses: dict[str, Phones], truth: Dictionary) -> tuple[float, float]:
    """Of words and of phones. A guess is judged by the pronunciation that is closest to it."""
    closest = [
        min((edit_distance(guess, right), len(right)) for right in truth[word])
        for word, guess in guesses.items()
    ]
    edits, lengths = np.array(closest).T
    return float(np.mean(edits > 0)), float(edits.sum() / lengths.sum())


def parse_settings() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    data = Path("/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict")
    parser.add_argument("--data", type=Path, default=data, help="the pronouncing dictionary")
    numbers = {
        "--epochs": (5, "passes over the training words"),
        "--units": (128, "of each direction of the encoder; the decoder has twice as many"),
        "--batch-size": (128, "pronunciations in a step"),
        "--learning-rate": (6e-3, "at its peak"),
        "--beam-width": (4, "sequences that the search keeps"),
    }
    for flag, (default, meaning) in numbers.items():
        parser.add_argument(flag, type=type(default), default=default, help=meaning)
    settings = parser.parse_args()
    for flag in numbers:
        if not getattr(settings, flag[2:].replace("-", "_")) > 0:
            parser.error(f"{flag} must be positive")
    return settings


def main() -> None:
    settings = parse_settings()
    dictionary = read_dictionary(settings.data)
    training, test = split_by_word(dictionary)
    print(f"{len(training)} words to train on, {len(test)} held out")
    letters = Vocabulary({letter for word in dictionary for letter in word})
    phones = Vocabulary({phone for ways in training.values() for way in ways for phone in way})
    pairs = [
        (letters.encode(word), [*phones.encode(way), END])
        for word, ways in training.items()
        for way in ways
    ]

    tf.random.set_seed(SEED)
    model = Pronouncer(len(letters.symbols), len(phones.symbols), settings.units)
    train(model, pairs, settings)

    limit = max(len(way) for _, way in pairs)
    decoders = {
        "greedy": lambda words: model.greedy(words, limit),
        "beam": lambda words: model.search(words, limit, settings.beam_width),
    }
    guesses = {name: pronounce(list(test), by, letters, phones) for name, by in decoders.items()}
    for word in list(test)[:8]:
        guess = guesses["beam"][word]
        verdict = "right" if guess in test[word] else "should be " + " ".join(test[word][0])
        print(f"{word:16} {' '.join(guess):32} {verdict}")
    for name, guessed in guesses.items():
        word_rate, phone_rate = error_rates(guessed, test)
        print(f"{name}: word error rate {word_rate:.2%}, phone error rate {phone_rate:.2%}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
