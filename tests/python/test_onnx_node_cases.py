"""Checks the values of ops against ONNX's own test cases, from Debian's libonnx-testdata.

Each rule says an ONNX op in Tideflow's. A case is left out if it needs a dtype that tensors lack,
or an attribute or an input that its rule does not take.
"""

import functools
import inspect
from pathlib import Path

import numpy as np
import pytest

import tideflow as tf

onnx = pytest.importorskip("onnx")
layers = tf.keras.layers

CASES = Path("/usr/share/libonnx-testdata/data/node")
DTYPES = {np.dtype(name) for name in ("float32", "float64", "int32", "int64", "uint8", "bool")}


def unary(op):
    return lambda x: op(x)


def binary(op):
    return lambda x, y: op(x, y)


def folded(op):
    return lambda *xs: functools.reduce(op, xs)


def reduction(op):
    return lambda x, *, axes=None, keepdims=1: op(x, axes, keepdims=bool(keepdims))


def norm(order):
    def rule(x, axes, keepdims):
        if axes is None:
            length = tf.norm(tf.reshape(x, [-1]), order)
            return tf.reshape(length, [1] * x.ndim) if keepdims else length
        return tf.norm(x, order, *axes, keepdims=keepdims)

    return reduction(rule)


def position(op):
    def rule(x, *, axis=0, keepdims=1):
        return tf.expand_dims(op(x, axis), axis) if keepdims else op(x, axis)

    return rule


def channels_last(x):
    return tf.moveaxis(x, 1, -1)


def channels_first(x):
    return tf.moveaxis(x, -1, 1)


def pooling(op):
    def rule(x, *, kernel_shape, strides=1, auto_pad=b"VALID"):
        if x.ndim > 4 or auto_pad == b"SAME_LOWER":
            pytest.skip("there is no such pooling")
        padding = "VALID" if auto_pad == b"VALID" else "SAME"
        return channels_first(op(channels_last(x), kernel_shape, strides, padding))

    return rule


def conv(x, kernel, *, kernel_shape, pads, strides=1):
    padding = [[0, 0], pads[::2], pads[1::2], [0, 0]]
    y = tf.nn.conv2d(channels_last(x), tf.transpose(kernel, [2, 3, 1, 0]), strides, padding)
    return channels_first(y)


def conv_transpose(x, kernel, *, strides=(1, 1), output_shape=None):
    if x.ndim != 4:
        pytest.skip("this rule is for images")
    sizes = output_shape or (np.array(x.shape[2:]) - 1) * strides + kernel.shape[2:]
    shape, kernel = [x.shape[0], *sizes, kernel.shape[1]], tf.transpose(kernel, [2, 3, 1, 0])
    return channels_first(tf.nn.conv2d_transpose(channels_last(x), kernel, shape, strides, "VALID"))


def gemm(a, b, c=0.0, *, alpha=1.0, beta=1.0, transA=0, transB=0):
    return alpha * tf.matmul(a, b, bool(transA), bool(transB)) + beta * c


def applied(layer, weights, x):
    layer.build(x.shape)
    layer.set_weights(weights)
    return layer(x)


def layer_norm(x, gain, bias, *, axis=-1, epsilon=1e-5):
    layer = layers.LayerNormalization(list(range(axis % x.ndim, x.ndim)), epsilon)
    return applied(layer, [gain, bias], x)


def batch_norm(x, gain, bias, mean, variance, *, epsilon=1e-5):
    return applied(layers.BatchNormalization(1, epsilon=epsilon), [gain, bias, mean, variance], x)


def instance_norm(x, gain, bias, *, epsilon=1e-5):
    layer = layers.GroupNormalization(-1, epsilon=epsilon)
    return channels_first(applied(layer, [gain, bias], channels_last(x)))


def recurrent(cls, gates, **options):
    """`gates` says where ONNX has each of Keras's. Gives the outputs and the last state."""

    def rule(x, kernel, recurrent_kernel, bias=None, *, hidden_size, layout=0):
        def reordered(weight):
            parts = tf.split(weight, len(gates))
            return tf.transpose(tf.concat([parts[gate] for gate in gates], 0))

        bias = tf.zeros(kernel.shape[1]) if bias is None else tf.add(*tf.split(bias[0], 2))
        weights = [reordered(weight) for weight in (kernel[0], recurrent_kernel[0], bias)]
        layer = cls(hidden_size, return_sequences=True, **options)
        y = applied(layer, weights, x if layout else tf.moveaxis(x, 0, 1))
        if layout:
            return y[:, :, None], y[:, -1:]
        return tf.moveaxis(y, 0, 1)[:, None], y[None, :, -1]

    return rule


def cross_entropy(scores, labels, *, reduction=b"mean"):
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, channels_last(scores))
    reduce = {b"mean": tf.reduce_mean, b"sum": tf.reduce_sum, b"none": tf.identity}[reduction]
    return reduce(losses), tf.nn.log_softmax(scores, 1)


def sliced(x, starts, ends, axes=None, steps=None):
    index = [slice(None)] * x.ndim
    for i, axis in enumerate(range(len(starts)) if axes is None else axes.numpy()):
        index[axis] = slice(int(starts[i]), int(ends[i]), 1 if steps is None else int(steps[i]))
    return x[tuple(index)]


def pad(x, pads, value=0, *, mode):
    if mode == b"edge":
        pytest.skip("there is no such padding")
    return tf.pad(x, pads.numpy().reshape(2, -1).T, mode.decode().upper(), value)


def scatter_nd(x, indices, updates, *, reduction=None):
    if reduction == b"mul":
        pytest.skip("there is no such scatter")
    return (tf.tensor_scatter_nd_add if reduction else tf.tensor_scatter_nd_update)(
        x, indices, updates
    )


def resize(x, _, scales, *, mode, coordinate_transformation_mode=b"half_pixel"):
    if mode != b"linear" or coordinate_transformation_mode != b"half_pixel" or any(scales % 1):
        pytest.skip("ONNX places the pixels in another way")
    size = (scales.numpy() * x.shape).astype(int)[2:]
    return channels_first(tf.image.resize(channels_last(x), size))


def unique(x, *, sorted):
    if sorted:
        pytest.skip("it keeps the order of appearance")
    values, indices, counts = tf.unique_with_counts(x, tf.int64)
    return values, None, indices, counts


def top_k(x, k, *, axis):
    values, indices = tf.math.top_k(tf.moveaxis(x, axis, -1), int(k[0]))
    return tf.moveaxis(values, -1, axis), tf.cast(tf.moveaxis(indices, -1, axis), tf.int64)


SAME_NAME = "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Log Reciprocal Round"
SAME_NAME += " Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh"
RULES = {
    **{name: unary(getattr(tf.math, name.lower())) for name in SAME_NAME.split()},
    "Neg": unary(tf.negative),
    "Not": unary(tf.logical_not),
    "IsNaN": unary(tf.math.is_nan),
    "IsInf": unary(tf.math.is_inf),
    "Relu": unary(tf.nn.relu),
    "HardSwish": unary(tf.keras.activations.hard_silu),
    "Det": unary(tf.linalg.det),
    "Add": binary(tf.add),
    "Sub": binary(tf.subtract),
    "Mul": binary(tf.multiply),
    "Div": lambda x, y: x / y if x.dtype.is_floating else x // y,
    "Mod": lambda x, y, *, fmod=0: (tf.truncatemod if fmod else tf.math.floormod)(x, y),
    "Pow": lambda x, y: tf.pow(x, tf.cast(y, x.dtype)),
    "And": binary(tf.logical_and),
    "Or": binary(tf.logical_or),
    "Xor": binary(tf.math.logical_xor),
    "Equal": binary(tf.equal),
    "Greater": binary(tf.greater),
    "GreaterOrEqual": binary(tf.greater_equal),
    "Less": binary(tf.less),
    "LessOrEqual": binary(tf.less_equal),
    "Max": folded(tf.maximum),
    "Min": folded(tf.minimum),
    "Sum": lambda *xs: tf.add_n(xs),
    "Where": lambda condition, x, y: tf.where(condition, x, y),
    "Clip": lambda x, low=None, high=None: tf.clip_by_value(
        x, -np.inf if low is None else low, np.inf if high is None else high
    ),
    "CastLike": lambda x, like: tf.cast(x, like.dtype),
    "Elu": lambda x, *, alpha=1.0: tf.keras.activations.elu(x, alpha),
    "Selu": unary(tf.nn.selu),
    "LeakyRelu": lambda x, *, alpha=0.01: tf.nn.leaky_relu(x, alpha),
    "ThresholdedRelu": lambda x, *, alpha=1.0: tf.keras.activations.relu(x, threshold=alpha),
    "Softmax": lambda x, *, axis=-1: tf.nn.softmax(x, axis),
    "LogSoftmax": lambda x, *, axis=-1: tf.nn.log_softmax(x, axis),
    "SoftmaxCrossEntropyLoss": cross_entropy,
    "ReduceL1": norm(1),
    "ReduceL2": norm(2),
    "ReduceLogSumExp": reduction(tf.reduce_logsumexp),
    "ReduceMax": reduction(tf.reduce_max),
    "ReduceMean": reduction(tf.reduce_mean),
    "ReduceMin": reduction(tf.reduce_min),
    "ReduceProd": reduction(tf.reduce_prod),
    "ReduceSum": lambda x, axes, *, keepdims: tf.reduce_sum(
        x, axes if len(axes) else None, bool(keepdims)
    ),
    "ArgMax": position(tf.argmax),
    "ArgMin": position(tf.argmin),
    "CumSum": lambda x, axis, *, exclusive=0, reverse=0: tf.cumsum(
        x, axis, bool(exclusive), bool(reverse)
    ),
    "TopK": top_k,
    "Unique": unique,
    "MatMul": binary(tf.matmul),
    "Gemm": gemm,
    "Einsum": lambda *xs, equation: tf.einsum(equation.decode(), *xs),
    "Trilu": lambda x, k=0, *, upper=1: (tf.keras.ops.triu if upper else tf.keras.ops.tril)(
        x, int(k)
    ),
    "Concat": lambda *xs, axis: tf.concat(xs, axis),
    "Split": lambda x, sizes, /, *, axis=0: tuple(tf.split(x, sizes, axis)),
    "Slice": sliced,
    "Pad": pad,
    "Tile": binary(tf.tile),
    "Transpose": lambda x, *, perm=None: tf.transpose(x, perm),
    "Squeeze": binary(tf.squeeze),
    "Expand": lambda x, shape: tf.broadcast_to(x, np.broadcast_shapes(x.shape, shape.numpy())),
    "Gather": lambda x, indices, *, axis: tf.gather(x, indices % x.shape[axis], axis=axis),
    "GatherElements": lambda x, indices, *, axis: tf.take_along_axis(x, indices, axis),
    "GatherND": lambda x, indices, *, batch_dims=0: tf.gather_nd(x, indices, batch_dims=batch_dims),
    "ScatterND": scatter_nd,
    "Compress": lambda x, mask, *, axis: tf.boolean_mask(x, mask, axis),
    "NonZero": lambda x: tf.transpose(tf.where(x)),
    "OneHot": lambda indices, depth, values, *, axis=-1: tf.one_hot(
        tf.cast(indices, tf.int64) % int(depth), int(depth), values[1], values[0], axis
    ),
    "Range": lambda start, limit, delta: tf.range(start, limit, delta),
    "ReverseSequence": lambda x, lengths, *, time_axis, batch_axis: tf.reverse_sequence(
        x, lengths, time_axis, batch_axis
    ),
    "SpaceToDepth": lambda x, *, blocksize: channels_first(
        tf.nn.space_to_depth(channels_last(x), blocksize)
    ),
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "MaxPool": pooling(tf.nn.max_pool),
    "AveragePool": pooling(tf.nn.avg_pool),
    "Resize": resize,
    "LRN": lambda x, *, size, alpha=1e-4, beta=0.75, bias=1.0: channels_first(
        tf.nn.lrn(channels_last(x), size // 2, bias, alpha / size, beta)
    ),
    "BatchNormalization": batch_norm,
    "InstanceNormalization": instance_norm,
    "LayerNormalization": layer_norm,
    "RNN": recurrent(layers.SimpleRNN, [0]),
    "GRU": recurrent(layers.GRU, [0, 1, 2], reset_after=False),
    "LSTM": recurrent(layers.LSTM, [0, 2, 3, 1]),
}


def read_arrays(folder, kind, names):
    """None where the node leaves one out."""
    files = iter(sorted(folder.glob(f"test_data_set_0/{kind}_*.pb")))
    return [
        onnx.numpy_helper.to_array(onnx.load_tensor(next(files))) if name else None
        for name in names
    ]


def matching_cases():
    for file in sorted(CASES.glob("*/model.onnx")):
        node, *others = onnx.load(file).graph.node
        if others or node.op_type not in RULES:
            continue
        inputs = read_arrays(file.parent, "input", node.input)
        outputs = read_arrays(file.parent, "output", node.output)
        attributes = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
        try:
            inspect.signature(RULES[node.op_type]).bind(*inputs, **attributes)
        except TypeError:
            continue
        if all(array is None or array.dtype in DTYPES for array in inputs + outputs):
            yield pytest.param(node.op_type, inputs, attributes, outputs, id=file.parent.name)


MATCHING = list(matching_cases())
pytestmark = pytest.mark.skipif(not CASES.exists(), reason="`make setup` installs the cases")


@pytest.mark.parametrize(("op", "inputs", "attributes", "expected"), MATCHING)
def test_a_case(op, inputs, attributes, expected):
    results = RULES[op](*(x if x is None else tf.constant(x) for x in inputs), **attributes)
    # A rule may give fewer outputs than a node, such as a layer's without its statistics.
    pairs = zip(results if isinstance(results, tuple) else [results], expected, strict=False)
    pairs = [(result, array) for result, array in pairs if result is not None and array is not None]
    assert pairs
    for result, array in pairs:
        np.testing.assert_allclose(result.numpy(), array, rtol=1e-4, atol=1e-6, strict=True)


def test_every_rule_has_a_case():
    assert {case.values[0] for case in MATCHING} == set(RULES)
