"""Embeds emoji and their captions in one space, and finds unseen emoji by their captions."""

import argparse
import re
import sys
from pathlib import Path

import numpy as np
from common import positive, require

import tideflow as tf

keras, layers = tf.keras, tf.keras.layers

GEMS = Path("/usr/share/rubygems-integration/all/gems")
SIZE, WIDTH, BATCH = 32, 64, 128
TEMPERATURE = 0.15


def read_pairs(gem: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Image files, captions, and each caption without what follows a colon, such as a skin tone."""
    listing = require(gem / "vendor/unicode/emoji-test.txt", "ruby-tanuki-emoji")
    captions = {}
    for codes, caption in re.findall(
        r"(?m)^([0-9A-F ]+);.* E[\d.]+ (.*)$", listing.read_text("utf-8")
    ):
        name = "_".join(code for code in codes.lower().split() if code != "fe0f")
        captions[gem / f"app/assets/images/tanuki_emoji/emoji_u{name}.png"] = caption.strip()
    pairs = [
        (str(file), text, text.split(":")[0]) for file, text in captions.items() if file.exists()
    ]
    if len({family for _, _, family in pairs}) < 100:
        sys.exit(f"{gem} has fewer than 100 different emoji with captions.")
    files, texts, families = np.array(pairs).T
    return files, texts, families


def load(file: tf.Tensor, caption: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    image = tf.cast(tf.io.decode_png(tf.io.read_file(file), channels=4), tf.float32) / 255
    opacity = image[..., 3:]
    return tf.image.resize(
        tf.concat([image[..., :3] * opacity, opacity], -1), [SIZE, SIZE]
    ), caption


class DualEncoder(keras.Model):
    """Scores each caption of a batch against each image. A pair should outscore the others."""

    def __init__(self, words: layers.TextVectorization) -> None:
        super().__init__()
        self.images = keras.Sequential()
        for filters in (32, 64, 128):
            self.images.add(layers.Conv2D(filters, 3, strides=2, padding="same", use_bias=False))
            self.images.add(layers.BatchNormalization(momentum=0.9))
            self.images.add(layers.ReLU())
        for layer in (layers.GlobalAveragePooling2D(), layers.Dropout(0.2), layers.Dense(WIDTH)):
            self.images.add(layer)
        self.captions = keras.Sequential(
            [
                words,
                layers.Embedding(words.vocabulary_size(), WIDTH, mask_zero=True),
                layers.Dropout(0.3, noise_shape=(None, None, 1)),
                layers.GlobalAveragePooling1D(),
            ]
        )

    def call(self, batch: dict[str, tf.Tensor], training: bool | None = None) -> tf.Tensor:
        images = tf.nn.l2_normalize(self.images(batch["image"]), axis=-1)
        captions = tf.nn.l2_normalize(self.captions(batch["caption"]), axis=-1)
        scores = tf.matmul(captions, images, transpose_b=True) / TEMPERATURE
        own = tf.range(tf.shape(scores)[0])
        for logits in (scores, tf.transpose(scores)):
            self.add_loss(
                tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(own, logits))
            )
        return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    gem = max(GEMS.glob("tanuki_emoji-*"), default=GEMS / "tanuki_emoji")
    parser.add_argument("--data", type=Path, default=gem, help="the folder of the tanuki_emoji gem")
    parser.add_argument("--epochs", type=positive, default=40)
    arguments = parser.parse_args()

    keras.utils.set_random_seed(1)
    files, captions, families = read_pairs(arguments.data)
    # Variants of one emoji stay together, or the held-out ones would have twins in training.
    held_out = np.isin(families, np.random.default_rng(0).permutation(np.unique(families))[::5])

    def pairs(chosen: np.ndarray) -> tf.data.Dataset:
        loaded = tf.data.Dataset.from_tensor_slices((files[chosen], captions[chosen])).map(load)
        return loaded.map(lambda image, caption: {"image": image, "caption": caption}).cache()

    words = layers.TextVectorization(output_sequence_length=8)
    words.adapt(captions[~held_out])
    model = DualEncoder(words)
    model.compile(keras.optimizers.AdamW(3e-3, weight_decay=0.05))
    model.fit(pairs(~held_out).shuffle(len(files)).batch(BATCH), epochs=arguments.epochs, verbose=2)

    count = int(held_out.sum())
    scores = model.predict(pairs(held_out).batch(count), verbose=0)
    # A tie counts against the caption's own image.
    ranks = (scores >= scores.diagonal()[:, None]).sum(axis=1)
    recall = np.mean(ranks <= 10)
    print(f"recall at 10 among {count} held-out emoji {recall:.3f}, by chance {10 / count:.3f}")


if __name__ == "__main__":
    main()
