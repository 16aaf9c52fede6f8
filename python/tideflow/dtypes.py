"""The element types of tensors."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any

import numpy as np

from tideflow.errors import DTypeError

if TYPE_CHECKING:
    from tideflow.types import DTypeLike

__all__ = [
    "DType",
    "as_dtype",
    "bool",
    "double",
    "float32",
    "float64",
    "int32",
    "int64",
    "string",
    "uint8",
]

_BY_NAME: dict[str, DType] = {}


class DType:
    """An element type. It equals NumPy's dtype, NumPy's scalar type and its own name."""

    def __init__(self, name: str, as_numpy_dtype: type[Any]) -> None:
        self.name = name
        self.as_numpy_dtype = as_numpy_dtype
        #: Lets NumPy take this wherever it takes a dtype.
        self.dtype = np.dtype(as_numpy_dtype)
        self.size = self.dtype.itemsize
        self.is_floating = self.dtype.kind == "f"
        self.is_integer = self.dtype.kind in "iu"
        self.is_unsigned = self.dtype.kind == "u"
        self.is_bool = self.dtype.kind == "b"
        self.is_complex = False
        self.is_numeric = self.is_floating or self.is_integer

    @property
    def base_dtype(self) -> DType:
        """Itself: no dtype is a reference to another."""
        return self

    def is_compatible_with(self, other: DTypeLike) -> builtins.bool:
        """Whether `other` names the same dtype."""
        return self is as_dtype(other)

    @property
    def min(self) -> Any:
        """The lowest finite value."""
        return self._limits().min

    @property
    def max(self) -> Any:
        """The highest finite value."""
        return self._limits().max

    def _limits(self) -> Any:
        if not self.is_numeric:
            raise DTypeError(f"{self.name} has no least or greatest value.")
        return np.finfo(self.dtype) if self.is_floating else np.iinfo(self.dtype)

    def __eq__(self, other: Any) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except DTypeError:
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: '{self.name}'>"


def _define(name: str, as_numpy_dtype: type[Any]) -> DType:
    return _BY_NAME.setdefault(name, DType(name, as_numpy_dtype))


float32 = _define("float32", np.float32)
float64 = double = _define("float64", np.float64)
int32 = _define("int32", np.int32)
int64 = _define("int64", np.int64)
uint8 = _define("uint8", np.uint8)
bool = _define("bool", np.bool_)
string = _define("string", np.object_)


def as_dtype(type_value: DTypeLike) -> DType:
    """The dtype for a name or a NumPy dtype. As in TensorFlow, `float` is float32."""
    if isinstance(type_value, DType):
        return type_value
    if type_value is float:
        return float32
    name: str
    if isinstance(type_value, str):
        name = {"float": "float32", "double": "float64"}.get(type_value, type_value)
    elif isinstance(type_value, (type, np.dtype)):
        numpy_dtype = np.dtype(type_value)
        name = "string" if numpy_dtype.kind in "OSUT" else numpy_dtype.name
    else:
        name = repr(type_value)
    if name not in _BY_NAME:
        raise DTypeError(f"{name} is not a supported dtype. Use one of {', '.join(_BY_NAME)}.")
    return _BY_NAME[name]
