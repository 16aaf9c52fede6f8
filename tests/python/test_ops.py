"""Every bound op once, by TensorFlow's path and argument names, against NumPy."""

import math
import operator
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_close, floats

import tideflow as tf

X, Y = floats(2, 3, seed=1), floats(2, 3, seed=2)
POSITIVE = np.abs(X) + 0.5
SPECIAL = np.array([1, np.nan, np.inf], np.float32)
P, Q = np.array([True, True, False, False]), np.array([True, False, True, False])
ROWS = np.arange(8, dtype=np.float32).reshape(4, 2)
IMAGE, FILTERS = floats(2, 6, 6, 3), floats(2, 2, 3, 4)
SEQUENCE = IMAGE[:, 0]
erf = np.vectorize(math.erf)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def convolve(image, filters, stride=1):
    windows = sliding_window_view(image, filters.shape[:2], axis=(1, 2))[:, ::stride, ::stride]
    return np.einsum("bhwcij,ijco->bhwo", windows, filters)


def scattered(combine):
    result = ROWS.copy()
    result[[0, 2]] = combine(ROWS[[0, 2]], 3)
    return result


CASES = []


def case(path, expected, /, **arguments):
    CASES.append(pytest.param(path, arguments, expected, id=path))


for name in ["abs", "negative", "sign", "square", "floor", "ceil", "round", "exp", "expm1"]:
    case(f"math.{name}", getattr(np, name)(X), x=X)
for name in ["reciprocal", "sqrt", "log", "log1p", "sin", "cos", "tan", "atan", "tanh"]:
    case(f"math.{name}", getattr(np, name)(POSITIVE), x=POSITIVE)
for name in ["nan", "inf", "finite"]:
    case(f"math.is_{name}", getattr(np, f"is{name}")(SPECIAL), x=SPECIAL)
for name in ["add", "subtract", "multiply", "divide", "mod", "pow", "maximum", "minimum", "atan2"]:
    arguments = {"y": POSITIVE, "x": Y} if name == "atan2" else {"x": POSITIVE, "y": Y}
    case(f"math.{name}", getattr(np, name)(POSITIVE, Y), **arguments)
for name in ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]:
    case(name, getattr(np, name)([1, 2, 3], 2), x=[1, 2, 3], y=2)
for name in ["logical_and", "logical_or", "logical_xor"]:
    case(f"math.{name}", getattr(np, name)(P, Q), x=P, y=Q)
case("logical_not", ~P, x=P)
case("math.rsqrt", POSITIVE**-0.5, x=POSITIVE)
case("math.erf", erf(X), x=X)
case("math.erfc", 1 - erf(X), x=X)
case("math.rint", np.rint(X), x=X)
case("math.xlogy", X * np.log(POSITIVE), x=X, y=POSITIVE)
for name in ["asin", "acos", "sinh", "cosh", "asinh", "atanh"]:
    case(f"math.{name}", getattr(np, name)(np.tanh(X)), x=np.tanh(X))
case("math.acosh", np.acosh(POSITIVE + 1), x=POSITIVE + 1)
case("sigmoid", sigmoid(X), x=X)
case("math.log_sigmoid", np.log(sigmoid(X)), x=X)
case("truediv", [0.5, -3.5], x=[1, -7], y=2)
case("math.floordiv", [0, -4], x=[1, -7], y=2)
case("math.floormod", [1, 1], x=[1, -7], y=2)
case("math.squared_difference", (X - Y) ** 2, x=X, y=Y)
case("math.multiply_no_nan", [2, 0, 0], x=SPECIAL, y=[2.0, 0.0, 0.0])
case("math.divide_no_nan", [0.5, 0], x=[1.0, 1.0], y=[2.0, 0.0])
case("add_n", 2 * X + Y, inputs=[X, Y, X])
case("clip_by_value", X.clip(-0.5, 0.4), t=X, clip_value_min=-0.5, clip_value_max=0.4)
case("cast", [1, -2], x=[1.7, -2.7], dtype=tf.int32)

for name in ["sum", "mean", "prod", "max", "min", "std"]:
    case(
        f"math.reduce_{name}",
        getattr(X, name)(1, keepdims=True),
        input_tensor=X,
        axis=1,
        keepdims=True,
    )
case("math.reduce_variance", X.var(), input_tensor=X)
case("reduce_logsumexp", np.log(np.exp(X).sum()), input_tensor=X, axis=[0, -1])
case("reduce_any", True, input_tensor=P)
case("reduce_all", False, input_tensor=P)
case("math.count_nonzero", [3, 4], input=ROWS, axis=0, keepdims=False, dtype=tf.int32)
case("argmax", X.argmax(0), input=X)
case("argmin", X.argmin(1), input=X, axis=1, output_type=tf.int32)
case("cumsum", [5, 3, 0], x=[1, 2, 3], axis=0, exclusive=True, reverse=True)
case("math.cumprod", X.cumprod(1), x=X, axis=1)
for name in ["sum", "mean", "max", "min"]:
    halves = getattr(ROWS.reshape(2, 2, 2), name)(1)
    case(f"math.segment_{name}", halves, data=ROWS, segment_ids=[0, 0, 1, 1])
    ids = {"segment_ids": [1, 1, 0, 0], "num_segments": 2}
    case(f"math.unsorted_segment_{name}", halves[::-1], data=ROWS, **ids)

case("matmul", X.T @ Y, a=X, b=Y, transpose_a=True)
case("linalg.matmul", X @ Y.T, a=X, b=Y, adjoint_b=True)
case("linalg.matvec", X.T @ Y[:, 0], a=X, b=Y[:, 0], transpose_a=True)
case("tensordot", X @ Y.T, a=X, b=Y, axes=[[1], [1]])
case("tensordot", (X * Y).sum(), a=X, b=Y, axes=2)
case("linalg.matrix_transpose", IMAGE.swapaxes(2, 3), a=IMAGE)
case("linalg.diag", np.diag(X[0]), diagonal=X[0])
case("linalg.diag_part", np.linalg.diagonal(IMAGE), input=IMAGE)
case("linalg.trace", np.linalg.trace(IMAGE), x=IMAGE)
case("linalg.band_part", np.tril(IMAGE), input=IMAGE, num_lower=-1, num_upper=0)
case("norm", np.linalg.norm(X), tensor=X, keepdims=None)
case("norm", np.abs(X).sum(1, keepdims=True), tensor=X, ord=1, axis=1, keepdims=True)
case("math.l2_normalize", [0.6, 0.8], x=[3.0, 4.0], axis=0, epsilon=1e-9)
case("linalg.global_norm", 5, t_list=[[3.0], None, [4.0]])
case("clip_by_norm", [[0.6, 0.8]], t=[[3.0, 4.0]], clip_norm=1, axes=[1])
case("clip_by_global_norm", ([[1.5], [2]], 5), t_list=[[3.0], [4.0]], clip_norm=2.5)

case("zeros", np.zeros((2, 0)), shape=(2, 0), dtype=tf.int32)
case("ones", np.ones(3), shape=3)
case("fill", [[7, 7]], dims=[1, 2], value=7)
case("zeros_like", 0 * ROWS, input=ROWS)
case("ones_like", [1, 1], input=[5, 6], dtype="float64")
case("range", [0, 1, 2], start=3)
case("range", [1, 1.5], start=1, limit=2, delta=0.5, dtype=tf.float32)
case("linspace", [0, 0.5, 1], start=0.0, stop=1.0, num=3, axis=0)
case("eye", [np.eye(2, 3)], num_rows=2, num_columns=3, batch_shape=[1], dtype=tf.float64)
case("one_hot", [[1, 5], [5, 1]], indices=[1, 0], depth=2, on_value=5, off_value=1, axis=0)
case("sequence_mask", [[1, 0, 0], [1, 1, 0]], lengths=[1, 2], maxlen=3, dtype=tf.int32)
case("shape", [2, 3], input=X, out_type=tf.int64)
case("size", 6, input=X)
case("rank", 2, input=X)
case("identity", X, input=X)
case("stop_gradient", X, input=X)
case("ensure_shape", X, x=X, shape=[None, 3])
case("reshape", X.reshape(3, 2), tensor=X, shape=(-1, 2))
case("expand_dims", X[:, None], input=X, axis=1)
case("squeeze", X[None], input=X[None, :, None], axis=2)
case("transpose", X.T, a=X)
case("transpose", IMAGE.transpose(0, 3, 1, 2), a=IMAGE, perm=[0, 3, 1, 2])
case("moveaxis", np.moveaxis(IMAGE, 0, 2), a=IMAGE, source=0, destination=2)
case("broadcast_to", [X, X], input=X, shape=[2, 2, 3])
case("broadcast_dynamic_shape", [2, 3], shape_x=[2, 1], shape_y=[3])
case("concat", np.hstack([X, Y]), values=(X, Y), axis=-1)
case("concat", X, values=X, axis=0)
case("stack", np.stack([X, Y], 1), values=[X, Y], axis=1)
case("unstack", list(X.T), value=X, num=3, axis=1)
case("split", np.split(ROWS, 2), value=ROWS, num_or_size_splits=2)
case("split", [X[:, :1], X[:, 1:]], value=X, num_or_size_splits=[1, -1], axis=1)
case("slice", X[1:, 1:2], input_=X, begin=[1, 1], size=[-1, 1])
case("reverse", X[:, ::-1], tensor=X, axis=[1])
case("roll", np.roll(X, (1, 2), (0, 1)), input=X, shift=[1, 2], axis=[0, 1])
case("tile", np.tile(X, (2, 1)), input=X, multiples=[2, 1])
case("repeat", X.repeat([1, 2], 0), input=X, repeats=[1, 2], axis=0)
case("pad", [9, 1, 2], tensor=[1, 2], paddings=[[1, 0]], constant_values=9)
case("pad", [2, 1, 2], tensor=[1, 2], paddings=[[1, 0]], mode="reflect")

case("gather", X[:, [2, 0]], params=X, indices=[2, 0], axis=1)
case("gather", X[[0, 1], [2, 0]], params=X, indices=[2, 0], batch_dims=1)
case("gather_nd", X[[1], [2]], params=X, indices=[[1, 2]], batch_dims=0)
case("take_along_axis", X[[[0], [1]], [[2], [0]]], arr=X, indices=[[2], [0]], axis=1)
case(
    "reverse_sequence",
    X[[[0], [1]], [[1, 0, 2], [2, 1, 0]]],
    input=X,
    seq_lengths=[2, 3],
    seq_axis=1,
)
case("boolean_mask", ROWS[Q], tensor=ROWS, mask=Q, axis=0)
case("where", np.where(X > 0, X, 2), condition=X > 0, x=X, y=2.0)
case("where", [[0], [2]], condition=Q)
for name, combine in {
    "update": lambda old, new: 0 * old + new,
    "add": np.add,
    "sub": np.subtract,
    "max": np.maximum,
    "min": np.minimum,
}.items():
    updates = {"indices": [[0], [2]], "updates": np.full((2, 2), 3, np.float32)}
    case(f"tensor_scatter_nd_{name}", scattered(combine), tensor=ROWS, **updates)
case("scatter_nd", [0, 5, 0], indices=[[1], [1]], updates=[2, 3], shape=[3])
case("sort", -np.sort(-X, 0), values=X, axis=0, direction="DESCENDING")
case("argsort", X.argsort(), values=X, stable=True)
case("unique", ([4, 2], [0, 1, 0]), x=[4, 2, 4], out_idx=tf.int64)
case("unique_with_counts", ([4, 2], [0, 1, 0], [2, 1]), x=np.array([4, 2, 4]))
case("math.bincount", [0, 1, 0, 2], arr=np.array([3, 1, 3]))
case("searchsorted", [[0], [0], [1], [2]], sorted_sequence=ROWS, values=[[0], [2], [5], [9]])
case("math.top_k", ([9, 5], [2, 0]), input=[5, 1, 9], k=2, sorted=True)

ACTIVATIONS = {
    "relu": np.maximum(5 * X, 0),
    "relu6": np.clip(5 * X, 0, 6),
    "elu": np.where(X > 0, 5 * X, np.expm1(5 * X)),
    "selu": 1.05070099 * np.where(X > 0, 5 * X, 1.67326324 * np.expm1(5 * X)),
    "silu": 5 * X * sigmoid(5 * X),
    "swish": 5 * X * sigmoid(5 * X),
    "softplus": np.log1p(np.exp(5 * X)),
    "softsign": 5 * X / (1 + np.abs(5 * X)),
    "gelu": 2.5 * X * (1 + erf(5 * X / math.sqrt(2))),
}
for name, expected in ACTIVATIONS.items():
    case(f"nn.{name}", expected, features=5 * X)
    case(f"keras.activations.{name}", expected, x=5 * X)
for name, expected in {
    "linear": X,
    "exponential": np.exp(X),
    "hard_sigmoid": (X + 3).clip(0, 6) / 6,
    "keras2_hard_sigmoid": (0.2 * X + 0.5).clip(0, 1),
    "hard_silu": X * (X + 3).clip(0, 6) / 6,
    "hard_swish": X * (X + 3).clip(0, 6) / 6,
    "mish": X * np.tanh(np.log1p(np.exp(X))),
    "sigmoid": sigmoid(X),
    "log_sigmoid": np.log(sigmoid(X)),
    "tanh": np.tanh(X),
    "softmax": softmax(X),
    "log_softmax": np.log(softmax(X)),
    "leaky_relu": np.maximum(X, 0.2 * X),
}.items():
    case(f"keras.activations.{name}", expected, x=X)
inner = math.sqrt(2 / math.pi) * (X + 0.044715 * X**3)
case("nn.gelu", X / 2 * (1 + np.tanh(inner)), features=X, approximate=True)
case("nn.leaky_relu", np.maximum(X, 0.1 * X), features=X, alpha=0.1)
case("nn.softmax", softmax(X, 0), logits=X, axis=0)
case("nn.masked_softmax", [0.5, 0, 0.5, 0], scores=np.ones(4, np.float32), mask=Q, axis=0)
case("nn.log_softmax", np.log(softmax(X)), logits=X)
case("nn.bias_add", X + Y[0], value=X, bias=Y[0], data_format="NHWC")
case("nn.embedding_lookup", ROWS[[3, 0]], params=ROWS, ids=[3, 0])
case(
    "nn.weighted_cross_entropy_with_logits",
    -3 * np.log(sigmoid(X)),
    labels=0 * X + 1,
    logits=X,
    pos_weight=3.0,
)
case("math.confusion_matrix", [[1, 1], [0, 1]], labels=[0, 0, 1], predictions=[0, 1, 1])
case("keras.activations.celu", np.where(X > 0, X, 2 * np.expm1(X / 2)), x=X, alpha=2.0)
case("keras.activations.glu", X[:1] * sigmoid(X[1:]), x=X, axis=0)
case("keras.activations.hard_shrink", X * (abs(X) > 1), x=X, threshold=1.0)
case("keras.activations.hard_tanh", X.clip(-1, 1), x=X)
case("keras.activations.soft_shrink", np.sign(X) * (abs(X) - 1).clip(0), x=X, threshold=1.0)
case("keras.activations.sparse_plus", [0, 0.25, 2], x=[-2.0, 0.0, 2.0])
case("keras.activations.sparse_sigmoid", [0, 0.5, 1], x=[-2.0, 0.0, 2.0])
case("keras.activations.squareplus", [0.5, 4.5], x=[-4.0, 4.0], b=9.0)
case("keras.activations.tanh_shrink", X - np.tanh(X), x=X)
case("keras.activations.threshold", np.where(X > 0.5, X, 7), x=X, threshold=0.5, default_value=7.0)
case("nn.l2_loss", (X**2).sum() / 2, t=X)
case("nn.in_top_k", [False, True], targets=[0, 1], predictions=ROWS[:2], k=1)
case("nn.moments", (X.mean(0), X.var(0)), x=X, axes=[0])
case(
    "nn.softmax_cross_entropy_with_logits",
    -(softmax(Y) * np.log(softmax(X))).sum(1),
    labels=softmax(Y),
    logits=X,
)
case(
    "nn.sparse_softmax_cross_entropy_with_logits",
    -np.log(softmax(X)[[0, 1], [2, 0]]),
    labels=[2, 0],
    logits=X,
)
case("nn.sigmoid_cross_entropy_with_logits", -np.log(sigmoid(X)), labels=0 * X + 1, logits=X)
case("debugging.check_numerics", X, tensor=X, message="X")

images = {"input": IMAGE, "filters": FILTERS}
padded = np.pad(IMAGE, [(0, 0), (1, 0), (0, 2), (0, 0)])
case("nn.conv2d", convolve(IMAGE, FILTERS, 2), **images, strides=[1, 2, 2, 1], padding="VALID")
case(
    "nn.conv2d",
    convolve(padded, FILTERS),
    **images,
    strides=1,
    padding=[[0, 0], [1, 0], [0, 2], [0, 0]],
    dilations=1,
)
case(
    "nn.conv1d",
    convolve(IMAGE[:, :1], FILTERS[:1])[:, 0],
    input=SEQUENCE,
    filters=FILTERS[0],
    stride=1,
    padding="VALID",
    data_format="NWC",
)
spread = np.einsum("bhwc,ijoc->bhiwjo", IMAGE, FILTERS.swapaxes(2, 3)).reshape(2, 12, 12, 4)
case(
    "nn.conv2d_transpose",
    spread,
    input=IMAGE,
    filters=FILTERS.swapaxes(2, 3),
    output_shape=spread.shape,
    strides=2,
)
for name, reduce in {"max": np.max, "avg": np.mean}.items():
    window = {"ksize": 2, "strides": 2, "padding": "VALID"}
    pooled = reduce(IMAGE.reshape(2, 3, 2, 3, 2, 3), (2, 4))
    case(f"nn.{name}_pool2d", pooled, input=IMAGE, **window)
    case(f"nn.{name}_pool", pooled, input=IMAGE, **window | {"ksize": [1, 2, 2, 1]})
    case(f"nn.{name}_pool1d", reduce(SEQUENCE.reshape(2, 3, 2, 3), 2), input=SEQUENCE, **window)

case("math.is_non_decreasing", np.True_, x=np.float32([1, 1, 2]))
case("math.is_strictly_increasing", np.False_, x=np.float32([1, 1, 2]))
case("math.reduce_euclidean_norm", np.linalg.norm(X, axis=1), input_tensor=X, axis=1)
case("nn.crelu", np.maximum(np.hstack([X, -X]), 0), features=X)
case("linalg.logdet", np.log(np.float32(5)), matrix=np.float32([[2, 1], [1, 3]]))


@pytest.mark.parametrize(("path", "arguments", "expected"), CASES)
def test_op_matches_numpy_eagerly_and_compiled(path, arguments, expected):
    op = operator.attrgetter(path)(tf)
    assert_close(op(**arguments), expected, 1e-4)
    arrays = {key: value for key, value in arguments.items() if isinstance(value, np.ndarray)}
    assert_close(tf.function(lambda arrays: op(**arguments | arrays))(arrays), expected, 1e-4)


def test_einsum():
    assert_close(tf.einsum("ij,kj->ik", X, Y, name="scores"), X @ Y.T)


def test_the_table_leaves_no_op_out():
    covered = {operator.attrgetter(param.values[0])(tf) for param in CASES}
    covered |= {tf.einsum, tf.meshgrid, tf.nn.dropout, tf.nn.feed_back}
    # These are random, and test_losses.py has them.
    covered |= {tf.nn.nce_loss, tf.nn.sampled_softmax_loss, tf.random.uniform_candidate_sampler}
    covered |= {tf.random.log_uniform_candidate_sampler, tf.random.fixed_unigram_candidate_sampler}
    here = Path(__file__).parent
    differential = [*here.glob("differential/test_*.py"), *here.glob("programs/*/*.py")]
    compared = set(re.findall(r"\.(\w+)\(", "".join(path.read_text() for path in differential)))
    for module in (tf, tf.math, tf.linalg, tf.nn, tf.keras.activations):
        for name, op in vars(module).items():
            if type(op) is type(tf.add) and op.__module__ != "tideflow._core":
                assert op in covered or name.lstrip("_") in compared, name


def test_results_have_named_parts():
    assert tf.math.top_k([5, 1, 9]).indices.numpy().tolist() == [2]
    assert tf.unique([4, 2, 4]).idx.dtype == tf.int32


def test_sizes_may_be_tensors_and_shapes():
    x = tf.constant(X)
    assert tf.zeros(tf.shape(x)).shape == (2, 3)
    assert tf.zeros(x.shape[:1] + [4]).shape == (2, 4)  # noqa: RUF005
    assert tf.reshape(x, [tf.shape(x)[1], np.int64(2)]).shape == (3, 2)
    assert_close(tf.reduce_sum(x, axis=tf.constant(1)), X.sum(1))


def test_a_name_becomes_a_scope():
    with tf.name_scope("model"), pytest.raises(ValueError, match='matmul in "model/head"'):
        tf.matmul(X, Y, name="head")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tf.matmul(X, Y, a_is_sparse=True), "a_is_sparse"),
        (lambda: tf.nn.conv2d(IMAGE, FILTERS, 1, "SAME", "NCHW"), "data_format"),
        (lambda: tf.nn.conv2d(IMAGE, FILTERS, [2, 1, 1, 1], "SAME"), "strides"),
        (lambda: tf.nn.max_pool2d(IMAGE, 2, 2, "FULL"), "FULL"),
        (lambda: tf.pad(X, [[0, 0], [1, 1]], "WRAP"), "mode"),
        (lambda: tf.pad(X, [1, 1]), "paddings"),
        (lambda: tf.sort(X, direction="UP"), "direction"),
        (lambda: tf.norm(X, ord="nuc"), "ord"),
        (lambda: tf.where(P, 1), "both"),
        (lambda: tf.reduce_sum(X, axis=1.5), "integer"),
        (lambda: tf.reshape(X, [None, 3]), "tf.shape"),
        (lambda: tf.zeros(2, "float16"), "float16"),
    ],
)
def test_an_unsupported_argument_is_named(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
