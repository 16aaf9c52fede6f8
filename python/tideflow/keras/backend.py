"""Keras 3's settings, and the older tensor helpers of `tf.keras.backend`.

A helper that `keras.ops` has too is that function, unless the older one has other defaults.
"""

from __future__ import annotations

import gc
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tideflow import _control, _core, dtypes
from tideflow._core import Tensor, Variable, activations, arrays, indexing, layers, linalg, random
from tideflow.errors import InvalidArgumentError
from tideflow.keras import ops
from tideflow.keras.ops import abs as abs
from tideflow.keras.ops import all as all
from tideflow.keras.ops import any as any
from tideflow.keras.ops import binary_crossentropy as binary_crossentropy
from tideflow.keras.ops import cast as cast
from tideflow.keras.ops import categorical_crossentropy as categorical_crossentropy
from tideflow.keras.ops import cos as cos
from tideflow.keras.ops import dot as dot
from tideflow.keras.ops import dtype as dtype
from tideflow.keras.ops import elu as elu
from tideflow.keras.ops import equal as equal
from tideflow.keras.ops import exp as exp
from tideflow.keras.ops import greater as greater
from tideflow.keras.ops import greater_equal as greater_equal
from tideflow.keras.ops import less as less
from tideflow.keras.ops import less_equal as less_equal
from tideflow.keras.ops import log as log
from tideflow.keras.ops import max as max
from tideflow.keras.ops import maximum as maximum
from tideflow.keras.ops import mean as mean
from tideflow.keras.ops import min as min
from tideflow.keras.ops import minimum as minimum
from tideflow.keras.ops import ndim as ndim
from tideflow.keras.ops import not_equal as not_equal
from tideflow.keras.ops import one_hot as one_hot
from tideflow.keras.ops import ones_like as ones_like
from tideflow.keras.ops import prod as prod
from tideflow.keras.ops import round as round
from tideflow.keras.ops import sigmoid as sigmoid
from tideflow.keras.ops import sign as sign
from tideflow.keras.ops import sin as sin
from tideflow.keras.ops import softmax as softmax
from tideflow.keras.ops import softplus as softplus
from tideflow.keras.ops import softsign as softsign
from tideflow.keras.ops import sparse_categorical_crossentropy as sparse_categorical_crossentropy
from tideflow.keras.ops import square as square
from tideflow.keras.ops import squeeze as squeeze
from tideflow.keras.ops import stack as stack
from tideflow.keras.ops import std as std
from tideflow.keras.ops import stop_gradient as stop_gradient
from tideflow.keras.ops import sum as sum
from tideflow.keras.ops import tanh as tanh
from tideflow.keras.ops import transpose as transpose
from tideflow.keras.ops import var as var
from tideflow.keras.ops import zeros_like as zeros_like
from tideflow.keras.ops._dtypes import as_bool, as_float, widest

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from tideflow.types import DimsLike, DTypeLike, IntsLike, TensorLike

flatten = ops.ravel
shape = arrays.shape
name_scope = _core.name_scope


def backend() -> str:
    """The API that custom layers may use, which is what programs ask this for."""
    return "tensorflow"


def epsilon() -> float:
    """The small number that guards divisions and logarithms."""
    return 1e-7


def floatx() -> str:
    """The default dtype of layers."""
    return "float32"


def image_data_format() -> str:
    """The default layout of images."""
    return "channels_last"


def _require_unchanged(setting: str, value: object, present: object, advice: str) -> None:
    if value != present:
        raise InvalidArgumentError(f"`{setting}` is always {present!r}, not {value!r}. {advice}")


def set_epsilon(value: float) -> None:
    """Accepts only the present value: no setting is process-wide."""
    _require_unchanged("epsilon", value, epsilon(), "Pass `epsilon` to the layer or the optimizer.")


def set_floatx(value: str) -> None:
    """Accepts only the present value: no setting is process-wide."""
    _require_unchanged("floatx", value, floatx(), "Pass `dtype` to each layer.")


def set_image_data_format(data_format: str) -> None:
    """Accepts only the present value: no setting is process-wide."""
    _require_unchanged(
        "image_data_format", data_format, image_data_format(), "Pass it to each layer."
    )


def clear_session(free_memory: bool = True) -> None:
    """There is no session, so all that this can do is collect the models that were dropped."""
    if free_memory:
        gc.collect()


def standardize_dtype(dtype: DTypeLike | None) -> str:
    """The name of a dtype, or for None that of `floatx`."""
    return dtypes.as_dtype(dtype or floatx()).name


def is_float_dtype(dtype: DTypeLike) -> bool:
    """Whether it names a floating-point dtype."""
    return dtypes.as_dtype(dtype).is_floating


def is_int_dtype(dtype: DTypeLike) -> bool:
    """Whether it names an integer dtype."""
    return dtypes.as_dtype(dtype).is_integer


def result_type(*types: DTypeLike) -> str:
    """The dtype that `keras.ops` gives operands of these."""
    kinds: list[Any] = [t if t is int or t is float else dtypes.as_dtype(t) for t in types]
    return widest(*kinds).name if kinds else floatx()


def is_keras_tensor(x: Any) -> bool:
    """Whether it comes from `keras.Input`."""
    return _core.is_deferred(x)


def int_shape(x: Any) -> tuple[int | None, ...]:
    """The sizes as a tuple, with None for those that are unknown."""
    return tuple(x.shape)


def count_params(x: Any) -> int:
    """The number of elements."""
    return int(ops.size(x))


def cast_to_floatx(x: Any) -> Any:
    """As float32. What is no tensor becomes an array."""
    return cast(x, floatx()) if _core.is_tensor(x) else np.asarray(x, floatx())


def get_value(x: Any) -> Any:
    """As a NumPy array."""
    return x.numpy() if _core.is_tensor(x) else x


eval = get_value


def set_value(x: Variable, value: TensorLike) -> None:
    """Assigns to a variable, in its dtype."""
    x.assign(cast(value, x.dtype))


def batch_get_value(tensors: Iterable[Any]) -> list[NDArray[Any]]:
    """`get_value` of each."""
    return [get_value(x) for x in tensors]


def batch_set_value(tuples: Iterable[tuple[Variable, TensorLike]]) -> None:
    """`set_value` for each pair of a variable and a value."""
    for x, value in tuples:
        set_value(x, value)


def variable(
    value: TensorLike, dtype: DTypeLike | None = None, name: str | None = None
) -> Variable:
    """A variable, by default of float32."""
    return Variable(cast(value, dtype or floatx()), name=name)


def constant(value: TensorLike, dtype: DTypeLike | None = None, shape: Any = None) -> Tensor:
    """A tensor, by default of float32."""
    return _core.constant(cast(value, dtype or floatx()), shape=shape)


def _variable_if_known(value: Tensor, name: str | None) -> Tensor | Variable:
    return value if _core.is_symbolic_tensor(value) else Variable(value, name=name)


def zeros(
    shape: DimsLike, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor | Variable:
    """A variable, except in a compiled function."""
    return _variable_if_known(ops.zeros(shape, dtype), name)


def ones(
    shape: DimsLike, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor | Variable:
    """A variable, except in a compiled function."""
    return _variable_if_known(ops.ones(shape, dtype), name)


def eye(size: int, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor | Variable:
    """A variable, except in a compiled function."""
    return _variable_if_known(ops.eye(size, dtype=dtype), name)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: DTypeLike = "int32") -> Tensor:
    """The numbers from `start` up to `stop`."""
    return ops.arange(start, stop, step, dtype)


def sqrt(x: TensorLike) -> Tensor:
    """0 for a negative number."""
    return ops.sqrt(ops.maximum(x, 0))


def pow(x: TensorLike, a: TensorLike) -> Tensor:
    """x ** a"""
    return ops.power(x, a)


def clip(x: TensorLike, min_value: TensorLike | None, max_value: TensorLike | None) -> Tensor:
    """`x`, kept between the bounds."""
    return ops.clip(x, min_value, max_value)


def relu(
    x: TensorLike, alpha: float = 0.0, max_value: float | None = None, threshold: float = 0.0
) -> Tensor:
    """With a slope of `alpha` below `threshold`, and at most `max_value`."""
    return activations.relu(x, alpha, max_value, threshold)


def hard_sigmoid(x: TensorLike) -> Tensor:
    """Keras 2's, which is steeper than the activation of this name."""
    return activations.keras2_hard_sigmoid(as_float(x))


def argmax(x: TensorLike, axis: int = -1) -> Tensor:
    """The position of the largest element along `axis`."""
    return _core.reductions.argmax(x, axis)


def argmin(x: TensorLike, axis: int = -1) -> Tensor:
    """The position of the smallest element along `axis`."""
    return _core.reductions.argmin(x, axis)


def cumsum(x: TensorLike, axis: int = 0) -> Tensor:
    """The running sums along `axis`."""
    return ops.cumsum(x, axis)


def l2_normalize(x: TensorLike, axis: IntsLike | None = None) -> Tensor:
    """`x`, scaled to length 1 along `axis`."""
    return linalg.l2_normalize(x, axis)


def batch_dot(x: TensorLike, y: TensorLike, axes: int | Sequence[int] | None = None) -> Tensor:
    """The product of `layers.Dot`. By default it is that of matrices, example by example."""
    if axes is None:
        axes = (-1, -1 if ndim(y) == 2 else -2)
    x_axis, y_axis = (axes, axes) if isinstance(axes, int) else axes
    return layers._batch_dot(x, y, x_axis, y_axis)


def bias_add(x: TensorLike, bias: TensorLike) -> Tensor:
    """Adds `bias` along the last axes."""
    return _core.nn.bias_add(x, bias) if ndim(bias) == 1 else ops.add(x, bias)


def in_top_k(predictions: TensorLike, targets: TensorLike, k: int) -> Tensor:
    """Whether each target is among the `k` highest predictions."""
    return ops.in_top_k(targets, predictions, k)


def reshape(x: TensorLike, shape: DimsLike) -> Tensor:
    """The same elements in another shape."""
    return arrays.reshape(x, shape)


def batch_flatten(x: TensorLike) -> Tensor:
    """Joins all axes but the first."""
    sizes = ops.shape(x)
    return arrays.reshape(x, [sizes[0], ops.prod(sizes[1:])])


def permute_dimensions(x: TensorLike, pattern: IntsLike) -> Tensor:
    """The axes in the order of `pattern`."""
    return arrays.transpose(x, pattern)


def expand_dims(x: TensorLike, axis: int = -1) -> Tensor:
    """With a new axis of size 1."""
    return arrays.expand_dims(x, axis)


def concatenate(tensors: Iterable[TensorLike], axis: int = -1) -> Tensor:
    """Joins the tensors along `axis`."""
    return ops.concatenate(tensors, axis)


def tile(x: TensorLike, n: DimsLike) -> Tensor:
    """`n[i]` copies along each axis i."""
    return arrays.tile(x, n)


def repeat(x: TensorLike, n: Any) -> Tensor:
    """Maps [batch, features] to [batch, n, features]."""
    return arrays.tile(arrays.expand_dims(x, 1), [1, n, 1])


def repeat_elements(x: TensorLike, rep: int, axis: int) -> Tensor:
    """Each element `rep` times along `axis`."""
    return arrays.repeat(x, rep, axis)


def reverse(x: TensorLike, axes: IntsLike) -> Tensor:
    """In the opposite order along `axes`."""
    return arrays.reverse(x, axes)


def gather(reference: TensorLike, indices: TensorLike) -> Tensor:
    """The rows at `indices`."""
    return indexing.gather(reference, indices)


def switch(condition: TensorLike, then_expression: Any, else_expression: Any) -> Any:
    """The two may be functions. A condition that is no scalar covers their leading axes."""

    def value_of(expression: Any) -> Any:
        return expression() if callable(expression) else expression

    holds = as_bool(condition)
    if holds.ndim == 0:
        return _control.cond(
            holds, lambda: value_of(then_expression), lambda: value_of(else_expression)
        )
    chosen, other = value_of(then_expression), value_of(else_expression)
    return ops.where(ops.expand_dims(holds, range(holds.ndim, ndim(chosen))), chosen, other)


def random_normal(
    shape: DimsLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike | None = None,
    seed: int | None = None,
) -> Tensor:
    """Draws from a normal distribution."""
    return random.normal(shape, mean, stddev, dtype or floatx(), seed)


def truncated_normal(
    shape: DimsLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike | None = None,
    seed: int | None = None,
) -> Tensor:
    """Normal draws within two standard deviations of the mean."""
    return random.truncated_normal(shape, mean, stddev, dtype or floatx(), seed)


def random_uniform(
    shape: DimsLike,
    minval: TensorLike = 0.0,
    maxval: TensorLike = 1.0,
    dtype: DTypeLike | None = None,
    seed: int | None = None,
) -> Tensor:
    """Draws from [minval, maxval)."""
    return random.uniform(shape, minval, maxval, dtype or floatx(), seed)


def random_bernoulli(
    shape: DimsLike, p: TensorLike = 0.0, dtype: DTypeLike | None = None, seed: int | None = None
) -> Tensor:
    """1 with probability `p`, and otherwise 0."""
    return cast(random.uniform(shape, seed=seed) < p, dtype or floatx())


def dropout(
    x: TensorLike, level: TensorLike, noise_shape: Any = None, seed: int | None = None
) -> Tensor:
    """Zeroes a share `level` of the elements, and scales up the rest."""
    return random.dropout(x, level, noise_shape, seed)
