"""`keras.ops`, `keras.backend`, `keras.random` and `keras.utils`.

A case is the text of a call, so that a failure shows it.
"""

import numpy as np
import pytest
from reference import agree
from support import floats

ARRAYS = {
    "x": floats(3, 4),
    "y": floats(3, 4, seed=1),
    "v": floats(4, seed=2),
    "cube": floats(3, 4, 2),
    "p": np.array([[0.2, 0.7, 0.1], [0.5, 0.1, 0.4]], np.float32),
    "hot": np.array([[0, 1, 0], [0, 0, 1]], np.float32),
    "ints": np.array([[1, 2, 3, 4], [4, 1, 1, 2], [3, 3, 2, 1]], np.int32),
    "ids": np.array([2, 0], np.int32),
}
ARRAYS |= {"flags": ARRAYS["x"] > 0, "wide": ARRAYS["y"].astype(np.float64)}
ARRAYS |= {"longs": ARRAYS["ints"].astype(np.int64)}


def calls(names, *arguments):
    return [f"{name}({given})" for name in names.split() for given in arguments]


def agree_on(module, call):
    def program(tf):
        tensors = {name: tf.constant(array) for name, array in ARRAYS.items()}
        return eval(f"module.{call}", {"module": getattr(tf.keras, module), "np": np, **tensors})

    agree(program)


CROSS_ENTROPIES = [
    *calls("binary_crossentropy categorical_crossentropy", "hot, p", "hot, p, True"),
    *calls("sparse_categorical_crossentropy", "ids, p", "ids, p, from_logits=True"),
]
COMPARISONS = "equal not_equal less less_equal greater greater_equal"

OPS = [
    *calls("abs absolute negative sign square floor ceil round exp expm1", "x", "ints"),
    *calls("sqrt log log1p log2 log10 sin cos tan sinh cosh tanh arctan", "p", "ints"),
    *calls("rsqrt reciprocal arcsin arccos arcsinh arctanh erf isnan isinf isfinite", "p"),
    *calls("arccosh sqrt mean sum", "longs"),
    *calls("add subtract multiply divide maximum minimum", "x, ints", "ints, 2", "ints, 0.5"),
    *calls("add true_divide", "x, wide", "2, x", "longs, ints", "flags, x"),
    *calls("floor_divide mod power arctan2", "ints, 2", "p, 0.3"),
    *calls(f"{COMPARISONS} isclose", "ints, 2", "x, ints"),
    *calls("logical_and logical_or logical_xor", "flags, ints"),
    *calls("sum prod mean var std max min amax amin any all argmax argmin", "x", "ints, 1, True"),
    *calls("sum mean count_nonzero logical_not cumsum", "flags"),
    *calls("logsumexp cumsum cumprod flip sort argsort", "x", "x, 1"),
    *calls("matmul dot", "x, v", "x, cube[0]", "v, cube", "ints, cube"),
    *calls("zeros ones", "(2, 3)", "2, 'int32'"),
    *calls("zeros_like ones_like convert_to_tensor array", "ints", "x, 'int32'"),
    *calls("shape ndim size dtype ravel transpose stop_gradient convert_to_numpy", "cube"),
    *calls("is_tensor", "x", "np.ones(2)"),
    *calls("eye tri", "3", "2, 4, 1, 'int32'"),
    *calls("tril triu diag diagonal", "x", "x, 1"),
    *calls("arange", "4", "1, 7, 2", "0.5, 3", "3, dtype='float32'"),
    *calls("linspace", "0, 1, 5", "1., 2., 4, False"),
    *calls("concatenate stack", "[x, y]", "[x, ints], -1"),
    *calls("split", "x, 3", "x, [1, 3], -1"),
    *calls("tile", "x, (2, 1)", "x, 2", "v, (2, 2)"),
    *calls("repeat roll", "x, 2", "x, 2, 1"),
    *calls("pad", "x, ((1, 0), (0, 2))", "x, ((1, 1), (2, 0)), 'reflect'"),
    *calls("where", "flags, x, 0", "ints, 1, 0.5", "flags"),
    *calls("take", "x, ids", "x, [-1, 0], 1"),
    *calls("expand_dims", "x, -1", "x, (0, -1)"),
    *calls("clip", "x, -0.5, 0.5", "ints, 2, 3"),
    *calls("norm", "x", "x, 1, 1", "v, 3", "x, axis=0, keepdims=True"),
    *calls("normalize", "x", "x, 0, 1"),
    *calls("relu relu6 leaky_relu elu selu gelu silu swish sigmoid log_sigmoid", "x"),
    *calls("hard_sigmoid hard_silu hard_swish softplus softsign softmax log_softmax", "x"),
    *calls("one_hot multi_hot", "ids, 4", "ints, 5"),
    *CROSS_ENTROPIES,
    *calls("hstack vstack", "[x, y]"),
    "hstack([v, v])",
    *calls("average", "x", "x, 1, v", "p, None, hot"),
    *calls("nan_to_num", "(p - 0.2) * hot / 0 + hot", "-hot / (1 - hot), 1, 2, 3"),
    *calls("cholesky det inv linalg.inv", "np.float32([[2, 1], [1, 3]])"),
    *calls("solve", "x[:, :3], v[:3]", "x[:, :3], y"),
    *calls("conv", "cube, cube[:2, :2], 2, 'same'", "cube[None], cube[:2, :2, :, None]"),
    *calls("max_pool average_pool", "cube, 2", "cube[None], (2, 3), 1, 'same'"),
    "svd(x, compute_uv=False)",
    "svd(x, False)[2] ** 2",
    "qr(x)[1] ** 2",
    "nn.gelu(x)",
    "scan(lambda total, row: (total + row, total * row), v, x, reverse=True)",
    "round(x, 1)",
    "divide_no_nan(p, hot)",
    "outer(v, x)",
    "tensordot(x, cube)",
    "einsum('ab,abc->c', x, cube)",
    "trace(cube, 1)",
    "cast(0.1, 'float64')",
    "full((2, 2), 3)",
    "full_like(ints, 7)",
    "diag(v, -1)",
    "meshgrid(v, x[:, 0])",
    "reshape(x, (-1, 2))",
    "squeeze(x[:1], 0)",
    "transpose(cube, (0, 2, 1))",
    "moveaxis(cube, 0, -1)",
    "swapaxes(cube, 0, -1)",
    "broadcast_to(v, (2, 4))",
    "unstack(x, axis=1)",
    "slice(x, (1, 1), (2, 2))",
    "take_along_axis(x, ints - 1, 1)",
    "scatter([[0], [2]], v[:2], (4,))",
    "scatter_update(v, [[0], [2]], v[2:])",
    "segment_sum(p, ids, 3)",
    "top_k(x, 2)",
    "in_top_k(ids, p, 2)",
    "elu(x, 0.5)",
    "moments(cube, [0, 1])",
    "batch_normalization(cube, v, v * v, 1, v, v)",
    "cond(x[0, 0] > 0, lambda: x, lambda: y)",
    "while_loop(lambda i, s: i < 3, lambda i, s: (i + 1, s * 2), (ids[1], x))",
    "while_loop(lambda i: i < 3, lambda i: i + 2, ids[1])",
    "fori_loop(1, 4, lambda i, s: s + i, ids)",
    *calls("map vectorized_map", "lambda row: row * v, x"),
]

BACKEND = [
    *calls("backend epsilon floatx image_data_format", ""),
    *calls("standardize_dtype is_float_dtype is_int_dtype", "'float64'", "np.int32"),
    *calls("result_type", "'int32', 'float32'", "'uint8', int", "'int64', float", ""),
    *calls("abs sign square sqrt exp round sin cos tanh relu elu sigmoid hard_sigmoid", "x"),
    *calls("softmax softplus softsign l2_normalize argmax argmin cumsum expand_dims", "x"),
    *calls("shape int_shape ndim dtype count_params flatten batch_flatten transpose", "cube"),
    *calls("zeros_like ones_like stop_gradient eval get_value variable constant", "x"),
    *calls("sum prod mean var std max min any all", "x", "x, -1, True"),
    *calls(f"maximum minimum {COMPARISONS}", "x, y"),
    *calls("zeros ones", "(2, 3)"),
    *calls("cast_to_floatx", "ints", "[1, 2]"),
    *calls("dot", "x, cube[0]", "x, cube"),
    *calls("batch_dot", "x, y", "x, cube", "cube, cube, 1", "cube, x, (1, 1)"),
    *calls("clip", "x, 0, 1", "x, None, 0.5", "x, 0.5, None"),
    *calls("switch", "ids[0], x, lambda: y", "flags, x, y", "flags, cube, -cube"),
    *calls("concatenate stack batch_get_value", "[x, y]"),
    *CROSS_ENTROPIES,
    "log(p)",
    "pow(x, 2)",
    "mean(flags)",
    "cast(x, 'int32')",
    "eye(2)",
    "arange(1, 4)",
    "constant(2, shape=(2, 2))",
    "relu(x, 0.1, 1.0, 0.2)",
    "one_hot(ids, 3)",
    "bias_add(x, v)",
    "in_top_k(p, ids, 2)",
    "reshape(x, (2, -1))",
    "squeeze(x[:1], 0)",
    "permute_dimensions(cube, (2, 0, 1))",
    "tile(x, (1, 2))",
    "repeat(x, 2)",
    "repeat_elements(x, 2, 1)",
    "reverse(x, 1)",
    "gather(x, ids)",
]

UTILS = [
    *calls("to_categorical", "[0, 2, 1]", "np.array([[1], [0]]), 4", "np.ones((2, 2))", "ids, 3"),
    *calls("to_categorical", "1, 3", "np.array([True, False])"),
    *calls("normalize", "x", "np.array([[3, 4], [0, 0]])", "x.numpy(), 0, 1"),
    *calls(
        "pad_sequences",
        "[[1, 2, 3], [], [4]]",
        "[[1, 2, 3], [4]], 2",
        "[[1, 2, 3], [4]], 2, 'float32', 'post', 'post', -1.5",
        "[np.ones((2, 3)), [], np.ones((1, 3))], dtype='float64'",
        "[['a', 'bc'], ['d']], dtype=object, value='_'",
    ),
]


@pytest.mark.parametrize("call", OPS)
def test_ops(call):
    agree_on("ops", call)


@pytest.mark.parametrize("call", BACKEND)
def test_backend(call):
    agree_on("backend", call)


@pytest.mark.parametrize("call", UTILS)
def test_utils(call):
    agree_on("utils", call)


def test_setting_values_and_batch_normalization():
    def program(tf):
        first, second = tf.Variable([1.0, 2.0]), tf.Variable(3.0)
        tf.keras.backend.set_value(first, [3, 4])
        tf.keras.backend.batch_set_value([(second, 0.5)])
        x = tf.constant(ARRAYS["cube"])
        mean, variance = tf.nn.moments(x, [0, 1])
        return [
            tf.nn.batch_normalization(x, mean, variance, first, second, 1e-3),
            tf.nn.batch_normalization(x, mean, variance, None, None, 0.1),
            tf.keras.preprocessing.sequence.pad_sequences([[1], [2, 3]]),
        ]

    agree(program)


@pytest.mark.parametrize(
    "call",
    [
        *calls("random.normal random.truncated_normal random.uniform", "(200, 200), 1.0, 1.5"),
        *calls("backend.random_normal backend.truncated_normal", "(200, 200), 1.0, 1.5"),
        *calls("random.dropout backend.dropout", "ones, 0.25"),
        "random.dropout(ones, 0.25, (None, None))",
        "random.randint((200, 200), 1, 4)",
        "random.categorical(ones[:, :3], 200)",
        "random.shuffle(ones, 1)",
        "backend.random_uniform((200, 200), 1.0, 1.5)",
        "backend.random_bernoulli((200, 200), 0.3)",
    ],
)
def test_draws_have_the_same_mean_and_spread(call):
    def program(tf):
        tf.keras.utils.set_random_seed(0)
        drawn = np.asarray(eval(f"keras.{call}", {"keras": tf.keras, "ones": tf.ones((200, 200))}))
        return drawn.shape, drawn.dtype.name, drawn.mean(), drawn.std()

    agree(program, tolerance=0.02)


def test_the_checks_with_which_programs_begin():
    def program(tf):
        cpus = tf.config.experimental.list_physical_devices("CPU")
        texts = tf.test.gpu_device_name(), tf.keras.__version__
        return len(cpus), [isinstance(text, str) for text in texts]

    agree(program)
