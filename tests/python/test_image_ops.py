"""What the differential tests of `tf.image` leave out: draws, unknown sizes and errors."""

import numpy as np
import pytest
from support import assert_close, floats, in_every_mode, run_in

import tideflow as tf


@in_every_mode
def test_each_image_is_flipped_on_its_own(mode):
    tf.random.set_seed(0)
    images = np.tile(np.uint8([1, 2])[:, None], (200, 1, 1, 1))
    rows = run_in(mode, tf.image.random_flip_left_right, images).numpy().reshape(-1, 2)
    assert (rows.sum(1) == 3).all()
    assert 70 < (rows[:, 0] == 2).sum() < 130


@in_every_mode
def test_a_random_crop_reaches_every_place(mode):
    tf.random.set_seed(0)
    grid = np.arange(9).reshape(3, 3)
    crops = run_in(mode, lambda x: [tf.image.random_crop(x, (2, 2)) for _ in range(40)], grid)
    corners = [int(crop[0, 0]) for crop in crops]
    assert set(corners) == {0, 1, 3, 4}
    assert_close(crops, [grid[:2, :2] + corner for corner in corners])


@in_every_mode
def test_resizing_gives_a_known_size(mode):
    def halved(x):
        for y in (tf.image.resize_with_crop_or_pad(x, 2, 3), tf.image.resize(x, (2, 3))):
            assert y.shape[:2] == (2, 3)
        return y

    x = floats(4, 6, 2).astype("float64")
    assert_close(run_in(mode, halved, x), x.reshape(2, 2, 3, 2, 2).mean((1, 3)), 1e-12)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: tf.image.resize(x, (2, 2), "bicubic"), "`method`.*bilinear"),
        (lambda x: tf.image.resize(x, (2, 2), antialias=True), "`antialias`"),
        (lambda x: tf.image.resize(x, (0, 2)), "at least 1"),
        (lambda x: tf.image.resize(x[0], (2, 2)), "height, width, channels"),
        (lambda x: tf.image.random_crop(x, (5, 2, 2)), "random_crop"),
        (tf.image.rgb_to_grayscale, "last axis of size 3"),
    ],
)
def test_errors(call, words):
    with pytest.raises((ValueError, IndexError), match=words):
        call(floats(4, 4, 2))


def test_a_random_brightness_is_one_shift_within_its_bound():
    tf.random.set_seed(0)
    image = floats(2, 2, 3)
    shifts = np.array([tf.image.random_brightness(image, 0.5) - image for _ in range(50)])
    assert_close(shifts, np.broadcast_to(shifts[:, :1, :1, :1], shifts.shape), 1e-5)
    assert -0.5 <= shifts.min() < -0.3
    assert 0.3 < shifts.max() <= 0.5


def test_a_stateless_contrast_follows_its_seed():
    image = np.float32([-1, 1]).reshape(1, 2, 1)
    seeds = tf.random.split([1, 2], 3)
    factors = [
        float(tf.image.stateless_random_contrast(image, 2, 3, seed)[0, 1, 0])
        for seed in (*seeds, seeds[0])
    ]
    assert all(2 <= factor < 3 for factor in factors)
    assert len(set(factors)) == 3
    assert factors[0] == factors[3]
