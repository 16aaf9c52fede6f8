"""The smaller functions that programs reach for, each against TensorFlow."""

import numpy as np
import pytest
from reference import agree
from support import floats

X = floats(2, 3)
SQUARE = floats(2, 3, 3, seed=1)
POSITIVE = SQUARE @ SQUARE.transpose(0, 2, 1) + np.eye(3, dtype="float32")
IMAGES = np.random.default_rng(0).random((2, 12, 14, 3), "float32")
BYTES = (IMAGES[0] * 255).astype("uint8")


def listed(dataset):
    return list(dataset.as_numpy_iterator())


def gradient_of(tf, function, value):
    x = tf.constant(value)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.sin(function(x))
    return y, tape.gradient(y, x)


def by_parity(tf):
    return tf.data.Dataset.range(7).group_by_window(
        lambda x: x % 2, lambda key, window: window.batch(3), window_size=3
    )


def without_errors(tf):
    reciprocals = tf.data.Dataset.from_tensor_slices([1.0, 0.0, 4.0]).map(lambda x: 1 / x)
    return reciprocals.map(lambda x: tf.debugging.check_numerics(x, "bad")).ignore_errors()


CASES = {
    "no_nan": lambda tf: [
        tf.math.reciprocal_no_nan([0.0, 4.0]),
        tf.math.xdivy([0.0, 1.0], [0.0, 2.0]),
        tf.math.xlog1py([0.0, 2.0], [-1.0, 1.0]),
    ],
    "gamma": lambda tf: gradient_of(tf, lambda x: tf.math.digamma(x) + tf.math.lbeta(x), X[0] + 2),
    "integers": lambda tf: [
        tf.truncatediv([7, -7], 2),
        tf.truncatemod([7, -7], 2),
        tf.saturate_cast([-3.0, 9.5, 300.0], tf.uint8),
        tf.math.invert_permutation([2, 0, 1]),
    ],
    "dynamic_stitch": lambda tf: gradient_of(
        tf, lambda x: tf.dynamic_stitch([[1, 0], 2], [x, x[0]]), X
    ),
    "blocks": lambda tf: [
        tf.nn.space_to_depth(IMAGES, 2),
        tf.nn.depth_to_space(floats(1, 2, 3, 8), 2),
    ],
    "polyval": lambda tf: tf.math.polyval([2.0, -1.0, 0.5], X),
    "scalars": lambda tf: [
        tf.scalar_mul(2.0, tf.constant(X)),
        tf.realdiv(X, 2.0),
        round(tf.ones(1) / 3),
    ],
    "order": lambda tf: [
        f(x)
        for f in (tf.math.is_non_decreasing, tf.math.is_strictly_increasing)
        for x in ([1, 1, 2], [1, 2], [2, 1])
    ],
    "norms": lambda tf: [tf.math.reduce_euclidean_norm(X, 1), tf.linalg.normalize(X, 1, 0)],
    "zero_fraction": lambda tf: tf.nn.zero_fraction(tf.nn.relu(X)),
    "unravel_index": lambda tf: tf.unravel_index([1, 5], [2, 3]),
    "strided_slice": lambda tf: [
        tf.strided_slice(SQUARE, [0, 2], [2, 0], [1, -1]),
        tf.strided_slice(
            SQUARE, [1, 1, 0], [2, 2, 1], begin_mask=2, end_mask=4, shrink_axis_mask=1
        ),
    ],
    "lists": lambda tf: [tf.identity_n([X, X[0]]), tf.shape_n([X, X[0]])],
    "grad_pass_through": lambda tf: gradient_of(tf, tf.grad_pass_through(tf.round), X),
    "cross": lambda tf: tf.linalg.cross(X, X[::-1]),
    "set_diag": lambda tf: gradient_of(tf, lambda x: tf.linalg.set_diag(x, X), SQUARE),
    "logdet": lambda tf: [tf.linalg.logdet(POSITIVE), tf.linalg.adjoint(SQUARE)],
    "eigvalsh": lambda tf: gradient_of(tf, lambda x: tf.linalg.eigvalsh(x), POSITIVE),
    "convolution": lambda tf: [
        tf.nn.convolution(IMAGES, floats(2, 2, 3, 1), 2, "SAME"),
        tf.nn.convolution(IMAGES[0], floats(2, 3, 1)),
        tf.nn.atrous_conv2d(IMAGES, floats(2, 2, 3, 1), 2, "VALID"),
    ],
    "crelu": lambda tf: tf.nn.crelu(X),
    "lrn_defaults": lambda tf: tf.nn.lrn(IMAGES),
    "lrn": lambda tf: gradient_of(
        tf, lambda x: tf.nn.local_response_normalization(x, 1, 2.0, 0.5, 0.75), IMAGES
    ),
    "losses": lambda tf: [
        tf.nn.compute_average_loss(X, [1.0, 0.5], 8),
        tf.nn.log_poisson_loss([0.0, 1.0, 4.0], X[0], compute_full_loss=True),
        tf.nn.scale_regularization_loss(X),
    ],
    "colours": lambda tf: [
        tf.image.rgb_to_hsv(IMAGES),
        tf.image.hsv_to_rgb(IMAGES),
        tf.image.adjust_gamma(IMAGES, 0.5, 2.0),
        tf.image.adjust_brightness(BYTES, 0.25),
    ],
    "boxes": lambda tf: [
        tf.image.crop_to_bounding_box(IMAGES, 1, 2, 3, 4),
        tf.image.pad_to_bounding_box(BYTES, 1, 2, 15, 16),
        tf.image.transpose(IMAGES),
    ],
    "patches": lambda tf: tf.image.extract_patches(
        IMAGES, [1, 3, 2, 1], [1, 2, 3, 1], [1, 1, 2, 1], "SAME"
    ),
    "similarity": lambda tf: [
        f(BYTES, tf.constant(BYTES // 2), 255) for f in (tf.image.psnr, tf.image.ssim)
    ],
    "strings": lambda tf: [
        tf.strings.substr(["hello", "ab"], [-3, 1], [2, 5]),
        "<" + tf.constant(["a", "b"]) + ">",
    ],
    "group_by_window": lambda tf: listed(by_parity(tf)),
    "ignore_errors": lambda tf: listed(without_errors(tf)),
    "rebatch": lambda tf: listed(tf.data.Dataset.range(7).batch(2).rebatch(3)),
    "split_dataset": lambda tf: [
        listed(part) for part in tf.keras.utils.split_dataset(IMAGES[0], 0.75)
    ],
    "timeseries": lambda tf: listed(
        tf.keras.utils.timeseries_dataset_from_array(
            np.arange(20), np.arange(20) * 10, 3, 2, 2, batch_size=4, start_index=1
        )
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_function_agrees(name):
    agree(CASES[name], 1e-4)


def test_gfile_agrees(tmp_path):
    def program(tf):
        files, folder = tf.io.gfile, tmp_path / tf.__name__
        files.mkdir(folder)
        with files.GFile(folder / "a", "w") as file:
            file.write("text")
        files.copy(folder / "a", folder / "b")
        with pytest.raises(tf.errors.AlreadyExistsError):
            files.rename(folder / "a", folder / "b")
        files.rename(folder / "a", folder / "c")
        files.remove(folder / "b")
        with pytest.raises(tf.errors.NotFoundError):
            files.remove(folder / "b")
        found = [names for _, _, names in files.walk(folder)]
        files.rmtree(folder)
        return found, files.exists(folder)

    assert agree(program) == [[["c"]], False]


@pytest.mark.parametrize(
    ("name", "bounds"),
    [("brightness", [0.2]), ("hue", [0.2]), ("contrast", [0.5, 1.5]), ("saturation", [0.5, 1.5])],
)
def test_random_adjustments_follow_their_seeds(name, bounds):
    def program(tf):
        stateful = getattr(tf.image, f"random_{name}")
        stateless = getattr(tf.image, f"stateless_random_{name}")
        draws = [stateless(IMAGES, *bounds, seed) for seed in ([1, 2], [1, 2], [1, 3])]
        draws += [stateful(IMAGES, *bounds) for _ in range(2)]
        return [np.array_equal(a, b) for a in draws for b in draws]

    assert sum(agree(program)) == 7
