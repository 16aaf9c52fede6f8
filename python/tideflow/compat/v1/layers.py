"""Keras's layers, with weights that come from `get_variable` and so are shared by name.

Each function takes the inputs, the arguments of its class, and `name` and `reuse`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tideflow import _core, keras
from tideflow._absent import explain_absent_names
from tideflow._core import Tensor, v1
from tideflow.compat.v1._building import in_graph, making_variables, refuse
from tideflow.compat.v1._scopes import get_variable_scope

if TYPE_CHECKING:
    from tideflow.types import TensorLike

_WEIGHT_OPTIONS = "activation use_bias kernel_initializer bias_initializer kernel_regularizer "
_WEIGHT_OPTIONS += "bias_regularizer activity_regularizer kernel_constraint bias_constraint"
_CONVOLUTION = f"filters kernel_size strides padding data_format dilation_rate {_WEIGHT_OPTIONS}"
_POOLING = "pool_size strides padding data_format"


class Layer:
    """A Keras layer in a variable scope of its own. Its other attributes are that layer's."""

    _kind: str
    _keras_class: Callable[..., Any]
    #: The order of the arguments, which is not Keras's.
    _parameters: str

    def __init__(self, *args: Any, name: str | None = None, **kwargs: Any) -> None:
        self._scope = v1.template(name or self._kind, kwargs.pop("_reuse", None), False)
        names = [*self._parameters.split(), "trainable"]
        given = dict(zip(names[: len(args)], args, strict=True)) | kwargs
        options = {key: value for key, value in given.items() if value is not None}
        if "padding" in options:
            options["padding"] = options["padding"].lower()
        for key, value in options.items():
            if key.endswith("initializer") and isinstance(value, type):
                options[key] = value()
        default = get_variable_scope().initializer
        if default is not None and "kernel_initializer" in names:
            options.setdefault("kernel_initializer", default)
        self._layer = type(self)._keras_class(**options)

    def __call__(self, inputs: TensorLike) -> Tensor:
        with making_variables(inputs):
            return v1.call_in(self._scope, self._layer, inputs)

    apply = __call__

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_layer"), name)


def _scope_of_call(kind: str, name: str | None, reuse: Any) -> v1.Template:
    return v1.template(name or kind, reuse, name is not None)


def _layer(kind: str, keras_class: Any, parameters: str) -> tuple[Any, Callable[..., Tensor]]:
    members = {"_kind": kind, "_keras_class": keras_class, "_parameters": parameters}
    made = type(keras_class.__name__, (Layer,), members | {"__doc__": keras_class.__doc__})

    def call(
        inputs: TensorLike, *args: Any, name: str | None = None, reuse: Any = None, **kwargs: Any
    ) -> Tensor:
        layer = made(*args, **kwargs)
        layer._scope = _scope_of_call(kind, name, reuse)
        outputs: Tensor = layer(inputs)
        return outputs

    call.__name__ = kind
    call.__doc__ = f"`{keras_class.__name__}` on `inputs`. Its arguments: {parameters}."
    return made, call


_stock = keras.layers
Dense, dense = _layer("dense", _stock.Dense, f"units {_WEIGHT_OPTIONS}")
Conv1D, conv1d = _layer("conv1d", _stock.Conv1D, _CONVOLUTION)
Conv2D, conv2d = _layer("conv2d", _stock.Conv2D, _CONVOLUTION)
Conv2DTranspose, conv2d_transpose = _layer(
    "conv2d_transpose", _stock.Conv2DTranspose, _CONVOLUTION.replace(" dilation_rate", "")
)
SeparableConv2D, separable_conv2d = _layer(
    "separable_conv2d",
    _stock.SeparableConv2D,
    "filters kernel_size strides padding data_format dilation_rate depth_multiplier activation",
)
MaxPooling1D, max_pooling1d = _layer("max_pooling1d", _stock.MaxPooling1D, _POOLING)
MaxPooling2D, max_pooling2d = _layer("max_pooling2d", _stock.MaxPooling2D, _POOLING)
AveragePooling1D, average_pooling1d = _layer("average_pooling1d", _stock.AveragePooling1D, _POOLING)
AveragePooling2D, average_pooling2d = _layer("average_pooling2d", _stock.AveragePooling2D, _POOLING)
Flatten, flatten = _layer("flatten", _stock.Flatten, "data_format")


@in_graph
def dropout(
    inputs: TensorLike,
    rate: TensorLike = 0.5,
    noise_shape: Any = None,
    seed: int | None = None,
    training: TensorLike = False,
    name: str | None = None,
) -> Tensor:
    """Drops values only where `training`, which may be a placeholder, is true."""
    with v1.unique_name_scope(name or "dropout"):
        return v1.dropout(inputs, rate, training, noise_shape, seed)


class Dropout:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._args, self._kwargs = args, kwargs

    def __call__(self, inputs: TensorLike, training: TensorLike = False) -> Tensor:
        options: dict[str, Any] = {**self._kwargs, "training": training}
        return dropout(inputs, *self._args, **options)

    apply = __call__


class BatchNormalization:
    """Uses the batch's statistics where `training` is true, and otherwise the moving ones.

    The updates of those are in `GraphKeys.UPDATE_OPS`, for the training step to depend on.
    """

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        *,
        trainable: bool = True,
        name: str | None = None,
        renorm: bool = False,
        fused: bool | None = None,
    ) -> None:
        refuse("BatchNormalization", renorm=renorm)
        self._scope = v1.template(name or "batch_normalization", None, False)
        self._options = v1.batch_normalization_options(
            axis,
            momentum,
            epsilon,
            center,
            scale,
            trainable,
            beta_initializer,
            gamma_initializer,
            moving_mean_initializer,
            moving_variance_initializer,
            beta_regularizer,
            gamma_regularizer,
            fused is not False,
        )

    def __call__(self, inputs: TensorLike, training: TensorLike = False) -> Tensor:
        with making_variables(inputs):
            return v1.batch_normalization(self._scope, inputs, training, self._options)

    apply = __call__

    @property
    def variables(self) -> list[_core.Variable]:
        return self._scope.variables()


def batch_normalization(
    inputs: TensorLike,
    *args: Any,
    training: TensorLike = False,
    name: str | None = None,
    reuse: Any = None,
    **kwargs: Any,
) -> Tensor:
    """`BatchNormalization` on `inputs`."""
    layer = BatchNormalization(*args, **kwargs)
    layer._scope = _scope_of_call("batch_normalization", name, reuse)
    return layer(inputs, training)


explain_absent_names(__name__)
