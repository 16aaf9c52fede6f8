"""Each op, exported with known sizes and with unknown ones, against ONNX Runtime."""

import re
from pathlib import Path

import numpy as np
import pytest
from onnx_runs import assert_reproduces, open_session, run_session
from support import floats

import tideflow as tf

ROOT = Path(__file__).parents[2]
X, Y = floats(3, 4), floats(3, 4, seed=1)
CUBE = floats(3, 4, 5)
EDGES = np.float32([-3, -0.5, -1e-9, -0.0, 0, 1e-9, 0.5, 1.5, 2.5, 50])
INTS = np.int32([[-7, 7, 0, 3], [4, -4, 5, 9]])
IDS = np.int32([2, 0, 2])
M = tf.math


def each(names, *arguments):
    return [getattr(M, name)(*arguments) for name in names.split()]


def gradients(x, w, labels):
    with tf.GradientTape() as tape:
        tape.watch([x, w])
        h = tf.scan(lambda h, row: tf.tanh(h * row + w), x, w) + tf.sigmoid(x) * tf.nn.relu(w)
        h = M.xlogy(tf.abs(h), tf.abs(w))
        loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, h)
    return loss, tape.gradient(loss, [x, w])


def markers(x):
    @tf.custom_gradient
    def doubled(x):
        return x * 2, lambda upstream: upstream

    if not tf.executing_eagerly():
        tf.summary.scalar("mean", tf.reduce_mean(x))
    y = tf.debugging.check_numerics(tf.stop_gradient(tf.identity(doubled(x))), "y")
    return x, y, y, tf.recompute_grad(tf.sin)(x), tf.squeeze(tf.ensure_shape(x, [3, 4]))


def growing_array(x):
    def body(i, array):
        return i + 1, array.write(array.size(), x[i] * 2).write(0, x[i])

    array = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], body, (0, array))[1].stack()


def fixed_array(x):
    steps = tf.shape(x)[0]
    rows = tf.TensorArray(tf.float32, steps).unstack(x)

    def body(i, array):
        return i + 1, array.write(i, rows.read(steps - 1 - i) + rows.read(i))

    return tf.while_loop(lambda i, _: i < steps, body, (0, tf.TensorArray(tf.float32, steps)))[
        1
    ].stack()


def growing_value(x):
    return tf.while_loop(
        lambda y: tf.reduce_sum(tf.abs(y)) < 60,
        lambda y: [tf.concat([y, y * 2], 0)],
        [x],
        shape_invariants=[tf.TensorShape([None, None])],
    )


def collatz(n):
    def step(n, count):
        return tf.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), count + 1

    return tf.map_fn(lambda n: tf.while_loop(lambda n, _: n > 1, step, (n, 0))[1], n)


CASES = {
    "any float": (
        lambda x: each(
            "abs negative sign square floor ceil round exp expm1 sin cos tan atan erf erfc sinh "
            "cosh asinh tanh sigmoid softplus reciprocal",
            x,
        ),
        EDGES,
    ),
    "bounded": (lambda x: each("asin acos atanh log1p", x), EDGES[1:7]),
    "positive": (lambda x: each("log sqrt rsqrt acosh log1p", x), np.abs(X) + 1),
    "near zero": (lambda x: [y * 1e9 for y in each("log1p expm1", x)], EDGES[2:6]),
    "binary": (
        lambda x, y: each(
            "add subtract multiply maximum minimum atan2 divide_no_nan multiply_no_nan equal "
            "not_equal less less_equal greater greater_equal",
            x[:, None],
            y,
        ),
        EDGES,
        EDGES,
    ),
    "division": (lambda x, y: [*each("divide floordiv floormod", x, y), tf.abs(x) ** y], X, Y),
    "integers": (
        lambda x, y: [*each("divide floordiv floormod maximum", x, y), x**2, tf.nn.relu(x), -x],
        INTS,
        np.int32([2, -2, 3, -4]),
    ),
    "bytes": (
        lambda x: [x + x, x // 3, tf.reduce_max(x, 0), tf.cast(x, tf.float32), x[::-1], x > 9],
        np.uint8([[200, 3], [17, 255]]),
    ),
    "float64": (lambda x: tf.matmul(tf.tanh(x), x, transpose_b=True) / 3, X.astype(np.float64)),
    "not finite": (lambda x: each("is_nan is_inf is_finite", x), np.float32([1, np.nan, -np.inf])),
    "bools": (
        lambda a, b: [
            *each("logical_and logical_or logical_xor equal", a, b),
            *each("logical_not reduce_any reduce_all", a),
            tf.where(a, b, ~b),
            tf.argmax(a, 1),
            tf.cast(a, tf.int64),
        ],
        X > 0,
        Y > 0,
    ),
    "reductions": (
        lambda x: [
            each("reduce_sum reduce_mean reduce_prod reduce_max reduce_min reduce_std", x, axes)
            for axes in (None, 1, [0, 2])
        ],
        CUBE,
    ),
    "along axes": (
        lambda x: [
            *each("argmax argmin reduce_logsumexp", x, 1),
            tf.norm(x, axis=0),
            tf.nn.softmax(x, 1),
            tf.nn.log_softmax(x),
        ],
        CUBE,
    ),
    "cumulative": (
        lambda x: [
            each("cumsum cumprod", x, axis, exclusive, reverse)
            for axis, exclusive, reverse in ((0, False, False), (1, True, False), (-1, True, True))
        ],
        CUBE,
    ),
    "sorting": (
        lambda x, ids: [
            tuple(M.top_k(x, 2)),
            tf.sort(x, 0),
            tf.argsort(tf.round(x)),
            M.in_top_k(ids, x, 2),
            tf.searchsorted(tf.sort(x), x, "right"),
            tf.searchsorted(tf.sort(x), x),
            tuple(tf.unique(ids)),
        ],
        X,
        IDS,
    ),
    "shapes": (
        lambda x: [
            tf.reshape(x, [-1, 2]),
            tf.transpose(x, [2, 0, 1]),
            tf.tile(x, [1, 2, 1]),
            tf.stack([x, x], 1),
            tf.split(x, [1, -1, 2], 2),
            tf.split(x, 2, 1),
            tf.shape(x),
            tf.zeros_like(x[:0]),
            tf.einsum("abc,adc->abd", x, x),
            tf.matmul(x, x, transpose_a=True),
        ],
        CUBE,
    ),
    "slices": (
        lambda x, i: [x[1:], x[:, ::-1, ::2], x[-1, 2:0:-1], x[i], x[:, i:], x[5:], x[::i]],
        CUBE,
        np.int32(-2),
    ),
    "padding": (
        lambda x: [
            tf.pad(x, [[1, 2], [0, 1]], constant_values=3.0),
            tf.pad(x, [[1, 2], [2, 0]], "REFLECT"),
            tf.roll(x, 1, 1),
            tf.linalg.band_part(x, 1, 0),
        ],
        X,
    ),
    "gathers": (
        lambda x, ids: [
            tf.gather(x, ids, axis=1),
            tf.gather(x, ids, axis=1, batch_dims=1),
            tf.gather(x, tf.stack([ids, ids // 2], 1), axis=2, batch_dims=1),
            tf.gather_nd(x, tf.stack([ids, ids + 1], 1)),
            tf.boolean_mask(x, ids > 0),
            tf.boolean_mask(x, ids > 5),
            tf.where(x > 1),
            tf.repeat(x, ids, 0),
            tf.one_hot(ids, 4),
            tf.sequence_mask(ids),
        ],
        CUBE,
        IDS,
    ),
    "scatters": (
        lambda x, ids: [
            tf.tensor_scatter_nd_update(x, ids[:2, None], x[:2] * 2),
            tf.tensor_scatter_nd_sub(x, ids[:, None], x),
            tf.tensor_scatter_nd_max(x, ids[:, None], -x),
            tf.scatter_nd(tf.stack([ids, ids], 1), x[:, 0], [3, 3]),
            M.unsorted_segment_sum(x, ids - 1, 3),
            M.segment_min(x, tf.sort(ids)),
            M.bincount(ids),
        ],
        X,
        IDS,
    ),
    "ranges": (
        lambda n: [
            tf.range(n),
            tf.range(n, -2, -2),
            tf.range(n, n),
            tf.range(0.0, tf.cast(n, "float32"), 0.7),
        ],
        np.int32(5),
    ),
    "gradients": (gradients, X, Y[0], IDS),
    "markers": (markers, X),
    "scan": (
        lambda x: [
            tf.scan(lambda a, row: a * 0.5 + row, x),
            tf.scan(lambda a, row: a * 0.5 + row, x, x[0], reverse=True),
            tf.foldr(lambda a, row: a - 2 * row, x),
        ],
        CUBE,
    ),
    "cond": (
        lambda x: [tf.cond(x[0, 0] > limit, lambda: x[1:], lambda: x * 2) for limit in (-9.0, 9.0)],
        X,
    ),
    "switch_case": (
        lambda x, ids: tf.map_fn(
            lambda i: tf.switch_case(i, [lambda: x, lambda: -x, lambda: x * x]),
            ids,
            fn_output_signature=tf.float32,
        ),
        X,
        np.int32([0, 1, 2, 7, -1]),
    ),
    "nested loops": (collatz, np.int32([1, 6, 27])),
    "growing value": (growing_value, X),
    "fixed array": (fixed_array, X),
    "growing array": (growing_array, X),
}


@pytest.mark.parametrize("is_known", [True, False], ids=["known sizes", "unknown sizes"])
@pytest.mark.parametrize("case", CASES)
def test_ops(tmp_path, case, is_known):
    function, *arrays = CASES[case]
    specs = [tf.TensorSpec(x.shape if is_known else [None] * x.ndim, x.dtype) for x in arrays]
    tf.onnx.export(function, tmp_path / "f.onnx", specs)
    assert_reproduces(tmp_path / "f.onnx", function, arrays)


def windows(x):
    filters = tf.constant(floats(3, 2, 4, 4))
    results = [tf.nn.depthwise_conv2d(x, filters[..., :2], [1, 1, 1, 1], "SAME")]
    results += [tf.nn.conv2d(x, filters[:, :, :2], 1, [[0, 0], [1, 2], [0, 3], [0, 0]])]
    for padding in ("SAME", "VALID"):
        results += [tf.nn.conv2d(x, filters, 1, padding, dilations=2)]
        for stride in (1, 2, 4):
            y = tf.nn.conv2d(x, filters, stride, padding)
            shape = [tf.shape(x)[0], tf.shape(x)[1], tf.shape(x)[2], 4]
            results += [y, tf.nn.conv2d_transpose(y, filters, shape, stride, padding)]
            results += [
                pool(x - 3, 3, stride, padding) for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
            ]
    return results


def test_convolutions_and_pooling(tmp_path):
    images = [floats(2, 7, 8, 4), floats(1, 10, 5, 4)]
    tf.onnx.export(windows, tmp_path / "known.onnx", images[:1])
    assert_reproduces(tmp_path / "known.onnx", windows, images[:1], tolerance=1e-4)
    tf.onnx.export(windows, tmp_path / "any.onnx", [tf.TensorSpec([None, None, None, 4])])
    assert_reproduces(tmp_path / "any.onnx", windows, images[:1], images[1:], tolerance=1e-4)


def test_draws_have_their_distributions(tmp_path):
    def draw(x):
        size = tf.shape(x)
        return [
            tf.random.normal(size, 3.0, 2.0),
            tf.random.uniform(size, 1.0, 3.0),
            tf.random.uniform(size, 2, 5, tf.int32),
            tf.nn.dropout(x, 0.2),
            tf.random.categorical(tf.math.log([[0.2, 0.0, 0.8]]), size[0]),
        ]

    tf.onnx.export(draw, tmp_path / "f.onnx", [tf.TensorSpec([None])])
    drawn = run_session(open_session(tmp_path / "f.onnx"), np.ones(40_000, np.float32))
    moments = [[3, 2], [2, 3**-0.5], [3, (2 / 3) ** 0.5], [1, 0.5], [1.6, 0.8]]
    np.testing.assert_allclose([[x.mean(), x.std()] for x in drawn], moments, atol=0.06)


def test_the_manual_lists_the_ops_that_have_no_rule():
    def found(pattern, *globs):
        files = [file for glob in globs for file in ROOT.glob(glob)]
        return {name for file in files for name in re.findall(pattern, file.read_text(), re.DOTALL)}

    sources = ("src/ops/*.cpp", "src/control/*.cpp", "src/autodiff/custom_gradient.cpp")
    defined = found(r'(?:\.name = |predicate\()"(\w+)"', *sources, "src/graph/primitives.cpp")
    left_out = found(r'\.name = "(\w+)",\s+\.\w+ = (?:OpKind::view|Effect::asserts)', *sources)
    exported = found(r'\{"([a-z_\d]+)",', "src/interop/onnx_*.cpp")
    table = (ROOT / "docs/onnx.md").read_text().split("## What cannot be exported")[1]
    listed = set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE))))
    # Only the compiler makes "fused", and "random_stream" is a variable.
    assert listed == defined - left_out - exported - {"fused", "random_stream"}
    assert len(defined) > 100
