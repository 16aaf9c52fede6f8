"""Ops whose arguments or results were different in TensorFlow 1, and those that it alone had."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import tideflow as tf
from tideflow import _core
from tideflow._core import Tensor, v1
from tideflow.compat.v1._building import as_list, graph_op, in_graph
from tideflow.errors import InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, TensorLike


def _arg_extreme(op: Callable[..., Tensor]) -> Any:
    def find(
        input: TensorLike, axis: Any = None, name: str | None = None, *, output_type: Any = "int64"
    ) -> Tensor:
        """The position of the extreme along `axis`, which is by default the first."""
        return op(input, 0 if axis is None else axis, output_type, name)

    return graph_op(find)


argmax, argmin = _arg_extreme(tf.argmax), _arg_extreme(tf.argmin)


def _cast_to(dtype: DTypeLike) -> Any:
    return graph_op(lambda x, name=None: tf.cast(x, dtype, name))


to_float, to_double, to_int32, to_int64 = map(_cast_to, ("float32", "float64", "int32", "int64"))


@graph_op
def div(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Python 2's `/`: the quotient of floats, and the floor of that of integers."""
    is_integer = tf.add(x, y).dtype.is_integer
    return tf.floordiv(x, y, name) if is_integer else tf.divide(x, y, name)


@graph_op
def where(
    condition: TensorLike,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    name: Any = None,
) -> Tensor:
    """As `tf.where`, but a vector of conditions chooses whole rows."""
    if x is not None and y is not None:
        chooser = _core.convert_to_tensor(condition)
        rank = len(_core.convert_to_tensor(x).shape)
        if chooser.ndim == 1 and rank > 1:
            condition = tf.reshape(chooser, [-1] + [1] * (rank - 1))
    return tf.where(condition, x, y, name)


@graph_op
def shape(input: TensorLike, name: str | None = None, out_type: DTypeLike = "int32") -> Tensor:
    return tf.shape(input, out_type, name)


@graph_op
def size(input: TensorLike, name: str | None = None, out_type: DTypeLike = "int32") -> Tensor:
    return tf.size(input, out_type, name)


@graph_op
def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    name: str | None = None,
    axis: Any = None,
    batch_dims: int = 0,
) -> Tensor:
    """As `tf.gather`. Indices are always validated."""
    return tf.gather(params, indices, axis=axis, batch_dims=batch_dims, name=name)


@graph_op
def pad(
    tensor: TensorLike,
    paddings: Any,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: Any = 0,
) -> Tensor:
    return tf.pad(tensor, paddings, mode, constant_values, name)


@graph_op
def boolean_mask(
    tensor: TensorLike, mask: TensorLike, name: Any = None, axis: Any = None
) -> Tensor:
    return tf.boolean_mask(tensor, mask, axis, name)


@graph_op
def convert_to_tensor(
    value: Any,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    preferred_dtype: DTypeLike | None = None,
    dtype_hint: DTypeLike | None = None,
) -> Tensor:
    tensor = _core.convert_to_tensor(value, dtype, dtype_hint or preferred_dtype)
    return tensor if tensor is value or name is None else v1.named(tensor, name)


@graph_op
def concat(values: Any, axis: Any, name: str | None = None) -> Tensor:
    """It also takes the axis first, as TensorFlow did before 1.0."""
    if isinstance(values, int):
        values, axis = axis, values
    return tf.concat(values, axis, name)


@graph_op
def split(
    value: Any, num_or_size_splits: Any, axis: Any = 0, num: int | None = None, name: Any = None
) -> list[Tensor]:
    """It also takes the axis first and the tensor last, as TensorFlow did before 1.0."""
    if isinstance(value, int):
        value, axis = axis, value
    parts = tf.split(value, num_or_size_splits, axis, name=name)
    if num not in (None, len(parts)):
        raise InvalidArgumentError(f"split: `num` is {num}, but there are {len(parts)} parts.")
    return parts


@in_graph
def cond(
    pred: TensorLike,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Callable[[], Any] | None = None,
    fn2: Callable[[], Any] | None = None,
) -> Any:
    """As `tf.cond`. Unless `strict`, a result that is a list of one item becomes that item."""
    result = tf.cond(pred, true_fn or fn1, false_fn or fn2, name)
    is_lone = isinstance(result, (list, tuple)) and len(result) == 1
    return result[0] if is_lone and not strict else result


@in_graph
def while_loop(*args: Any, return_same_structure: bool = False, **kwargs: Any) -> Any:
    """As `tf.while_loop`, but a lone variable comes back outside its list."""
    result = tf.while_loop(*args, **kwargs)
    return result[0] if len(result) == 1 and not return_same_structure else result


@in_graph
def py_func(
    func: Callable[..., Any], inp: Sequence[Any], Tout: Any, stateful: bool = True, name: Any = None
) -> Any:
    """`tf.numpy_function`, whose results may have any rank. With none, it is an operation."""
    if Tout is None or (isinstance(Tout, (list, tuple)) and not Tout):
        return v1.effects_of(lambda: tf.numpy_function(func, inp, []), name or "PyFunc")
    types = as_list(Tout)
    if not v1.is_building_graph() or any(isinstance(each, tf.TensorSpec) for each in types):
        return graph_op(lambda *inputs: tf.numpy_function(func, inputs, Tout, stateful, name))(*inp)

    v1.note_placeholders()

    def call(inputs: list[Tensor]) -> list[Tensor]:
        return as_list(tf.numpy_function(func, inputs, Tout))

    results = [v1.named(x, name or "PyFunc") for x in v1.py_func(call, inp, types)]
    return results if isinstance(Tout, (list, tuple)) else results[0]


@in_graph
def Print(
    input_: TensorLike,
    data: Sequence[Any],
    message: str | None = None,
    *,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_`, which prints `data` to standard error whenever it is computed."""
    printed = tf.print(message or "", *data, summarize=summarize, sep="")
    with v1.control_dependencies([printed]):
        return tf.identity(input_, name)


def _like(op: Callable[..., Tensor]) -> Any:
    def filled(tensor: Any, dtype: Any = None, name: Any = None, optimize: bool = True) -> Tensor:
        """Of the tensor's shape. `optimize` is a hint with no effect."""
        return op(tensor, dtype, name)

    return graph_op(filled)


zeros_like, ones_like = _like(tf.zeros_like), _like(tf.ones_like)


@graph_op
def multinomial(
    logits: TensorLike,
    num_samples: Any,
    seed: Any = None,
    name: Any = None,
    output_dtype: Any = None,
) -> Tensor:
    return tf.random.categorical(logits, num_samples, output_dtype, seed, name)


class ResizeMethod:
    BILINEAR, NEAREST_NEIGHBOR = range(2)


@graph_op
def resize_images(
    images: TensorLike, size: Any, method: int = ResizeMethod.BILINEAR, align_corners: bool = False
) -> Tensor:
    """Unlike `tf.image.resize`, it lines up the pixels' corners and not their centres."""
    if method not in (ResizeMethod.BILINEAR, ResizeMethod.NEAREST_NEIGHBOR):
        raise InvalidArgumentError(f"resize_images: {method!r} is not one of image.ResizeMethod.")
    return v1.resize_images(images, size, method == ResizeMethod.NEAREST_NEIGHBOR, align_corners)


def resize_bilinear(images: TensorLike, size: Any, align_corners: bool = False) -> Tensor:
    return resize_images(images, size, ResizeMethod.BILINEAR, align_corners)


def resize_nearest_neighbor(images: TensorLike, size: Any, align_corners: bool = False) -> Tensor:
    return resize_images(images, size, ResizeMethod.NEAREST_NEIGHBOR, align_corners)


def set_random_seed(seed: int | None) -> None:
    """Every session of the default graph then makes the same draws."""
    with v1.implicit_graph(()):
        tf.random.set_seed(seed)
