"""Elementwise maths, reductions and products."""

from __future__ import annotations

import math as _numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tideflow import dtypes as _dtypes
from tideflow._core import Tensor, arrays, reductions
from tideflow._core import linalg as _tf_linalg
from tideflow._core import math as _tf_math
from tideflow._core import numpy_ops as _numpy_ops
from tideflow.keras.ops._arrays import diagonal, ndim
from tideflow.keras.ops._dtypes import as_bool, as_float, as_number, as_total, named, promoted

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, IntsLike, TensorLike

_Convert = Callable[[Any], Tensor]


def _unary(name: str, op: Callable[..., Tensor], convert: _Convert) -> Callable[..., Tensor]:
    def function(x: TensorLike) -> Tensor:
        return op(convert(x))

    return named(name, function)


def _binary(
    name: str, op: Callable[..., Tensor], convert: _Convert = as_number
) -> Callable[..., Tensor]:
    def function(x1: TensorLike, x2: TensorLike) -> Tensor:
        return op(*(convert(x) for x in promoted(x1, x2)))

    return named(name, function)


def _reduction(name: str, op: Callable[..., Tensor], convert: _Convert) -> Callable[..., Tensor]:
    def function(x: TensorLike, axis: IntsLike | None = None, keepdims: bool = False) -> Tensor:
        return op(convert(x), axis, keepdims)

    return named(name, function)


def _position(name: str, op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(x: TensorLike, axis: int | None = None, keepdims: bool = False) -> Tensor:
        if axis is None:
            found = op(arrays.reshape(x, [-1]), 0, _dtypes.int32)
            return arrays.reshape(found, [1] * ndim(x)) if keepdims else found
        found = op(x, axis, _dtypes.int32)
        return arrays.expand_dims(found, axis) if keepdims else found

    return named(name, function)


def _running(name: str, op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(x: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
        x = as_number(x if dtype is None else arrays.cast(x, dtype))
        return op(arrays.reshape(x, [-1]), 0) if axis is None else op(x, axis)

    return named(name, function)


abs = absolute = _unary("abs", _tf_math.abs, as_number)
negative = _unary("negative", _tf_math.negative, as_number)
sign = _unary("sign", _tf_math.sign, as_number)
square = _unary("square", _tf_math.square, as_number)
floor = _unary("floor", _tf_math.floor, as_float)
ceil = _unary("ceil", _tf_math.ceil, as_float)
reciprocal = _unary("reciprocal", _tf_math.reciprocal, as_float)
sqrt = _unary("sqrt", _tf_math.sqrt, as_float)
rsqrt = _unary("rsqrt", _tf_math.rsqrt, as_float)
exp = _unary("exp", _tf_math.exp, as_float)
expm1 = _unary("expm1", _tf_math.expm1, as_float)
log = _unary("log", _tf_math.log, as_float)
log1p = _unary("log1p", _tf_math.log1p, as_float)
log2 = _unary("log2", lambda x: _tf_math.log(x) / _numbers.log(2), as_float)
log10 = _unary("log10", lambda x: _tf_math.log(x) / _numbers.log(10), as_float)
sin = _unary("sin", _tf_math.sin, as_float)
cos = _unary("cos", _tf_math.cos, as_float)
tan = _unary("tan", _tf_math.tan, as_float)
sinh = _unary("sinh", _tf_math.sinh, as_float)
cosh = _unary("cosh", _tf_math.cosh, as_float)
tanh = _unary("tanh", _tf_math.tanh, as_float)
arcsin = _unary("arcsin", _tf_math.asin, as_float)
arccos = _unary("arccos", _tf_math.acos, as_float)
arctan = _unary("arctan", _tf_math.atan, as_float)
arcsinh = _unary("arcsinh", _tf_math.asinh, as_float)
arccosh = _unary("arccosh", _tf_math.acosh, as_float)
arctanh = _unary("arctanh", _tf_math.atanh, as_float)
erf = _unary("erf", _tf_math.erf, as_float)
isnan = _unary("isnan", _tf_math.is_nan, as_float)
isinf = _unary("isinf", _tf_math.is_inf, as_float)
isfinite = _unary("isfinite", _tf_math.is_finite, as_float)
logical_not = _unary("logical_not", _tf_math.logical_not, as_bool)

add = _binary("add", _tf_math.add)
subtract = _binary("subtract", _tf_math.subtract)
multiply = _binary("multiply", _tf_math.multiply)
divide = true_divide = _binary("divide", _tf_math.divide, as_float)
divide_no_nan = _binary("divide_no_nan", _tf_math.divide_no_nan, as_float)
floor_divide = _binary("floor_divide", _tf_math.floordiv)
mod = _binary("mod", _tf_math.floormod)
power = _binary("power", _tf_math.pow)
maximum = _binary("maximum", _tf_math.maximum)
minimum = _binary("minimum", _tf_math.minimum)
arctan2 = _binary("arctan2", _tf_math.atan2, as_float)
equal = _binary("equal", _tf_math.equal)
not_equal = _binary("not_equal", _tf_math.not_equal)
less = _binary("less", _tf_math.less)
less_equal = _binary("less_equal", _tf_math.less_equal)
greater = _binary("greater", _tf_math.greater)
greater_equal = _binary("greater_equal", _tf_math.greater_equal)
logical_and = _binary("logical_and", _tf_math.logical_and, as_bool)
logical_or = _binary("logical_or", _tf_math.logical_or, as_bool)
logical_xor = _binary("logical_xor", _tf_math.logical_xor, as_bool)

sum = _reduction("sum", reductions.reduce_sum, as_total)
prod = _reduction("prod", reductions.reduce_prod, as_total)
mean = _reduction("mean", reductions.reduce_mean, as_float)
var = _reduction("var", reductions.reduce_variance, as_float)
std = _reduction("std", reductions.reduce_std, as_float)
max = amax = _reduction("max", reductions.reduce_max, as_number)
min = amin = _reduction("min", reductions.reduce_min, as_number)
any = _reduction("any", reductions.reduce_any, as_bool)
all = _reduction("all", reductions.reduce_all, as_bool)
logsumexp = _reduction("logsumexp", reductions.reduce_logsumexp, as_float)
argmax = _position("argmax", reductions.argmax)
argmin = _position("argmin", reductions.argmin)
cumsum = _running("cumsum", reductions.cumsum)
cumprod = _running("cumprod", reductions.cumprod)


def round(x: TensorLike, decimals: int = 0) -> Tensor:
    """Halves go to the even neighbour."""
    x = as_number(x)
    if decimals == 0:
        return _tf_math.round(x)
    return arrays.cast(_tf_math.round(as_float(x) * 10.0**decimals) / 10.0**decimals, x.dtype)


def clip(x: TensorLike, x_min: TensorLike | None, x_max: TensorLike | None) -> Tensor:
    """As NumPy's `clip`."""
    raised = as_number(x) if x_min is None else maximum(x, x_min)
    return raised if x_max is None else minimum(raised, x_max)


def isclose(x1: TensorLike, x2: TensorLike, rtol: float = 1e-5, atol: float = 1e-8) -> Tensor:
    """As NumPy's `isclose`."""
    a, b = (as_float(x) for x in promoted(x1, x2))
    return _numpy_ops.isclose(a, b, rtol, atol)


def count_nonzero(x: TensorLike, axis: IntsLike | None = None) -> Tensor:
    """As NumPy's `count_nonzero`."""
    return reductions.count_nonzero(x, axis, dtype=_dtypes.int32)


def matmul(x1: TensorLike, x2: TensorLike) -> Tensor:
    """NumPy's, which also takes vectors."""
    a, b = promoted(x1, x2)
    return dot(a, b) if a.ndim == 1 or b.ndim == 1 else _tf_linalg.matmul(a, b)


def dot(x1: TensorLike, x2: TensorLike) -> Tensor:
    """Pairs the last axis of `x1` with the one before the last of `x2`, or with its only one."""
    a, b = promoted(x1, x2)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return _tf_linalg.tensordot(a, b, [[-1], [-2 if b.ndim > 1 else 0]])


def outer(x1: TensorLike, x2: TensorLike) -> Tensor:
    """As NumPy's `outer`."""
    return multiply(arrays.reshape(x1, [-1, 1]), arrays.reshape(x2, [1, -1]))


def tensordot(x1: TensorLike, x2: TensorLike, axes: Any = 2) -> Tensor:
    """As NumPy's `tensordot`."""
    a, b = promoted(x1, x2)
    return _tf_linalg.tensordot(a, b, axes)


def einsum(subscripts: str, *operands: TensorLike) -> Tensor:
    """As NumPy's `einsum`."""
    return _tf_linalg.einsum(subscripts, *promoted(*operands))


def trace(x: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """As NumPy's `trace`."""
    return reductions.reduce_sum(diagonal(as_total(x), offset, axis1, axis2), -1)


def average(x: TensorLike, axis: int | None = None, weights: TensorLike | None = None) -> Tensor:
    """`weights` has the shape of `x`, or is a vector along `axis`."""
    if weights is None:
        return mean(x, axis)
    values, factors = (as_float(part) for part in promoted(x, weights))
    if factors.ndim == 1 and axis is not None:
        values, axis = arrays.moveaxis(values, axis, -1), -1
    return sum(values * factors, axis) / sum(factors, axis)


def nan_to_num(
    x: TensorLike, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """By default an infinity becomes the dtype's limit."""
    return _numpy_ops.nan_to_num(as_number(x), nan, posinf, neginf)
