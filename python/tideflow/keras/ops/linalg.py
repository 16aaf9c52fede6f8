"""Norms and factorisations, with NumPy's conventions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tideflow._core import Tensor, arrays, factorizations
from tideflow._core import linalg as _tf_linalg
from tideflow.errors import InvalidArgumentError
from tideflow.keras.ops._dtypes import as_float

if TYPE_CHECKING:
    from tideflow.types import IntsLike, TensorLike


def norm(
    x: TensorLike,
    ord: float | str | None = None,
    axis: IntsLike | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Of vectors, or of matrices for two axes. It refuses the norms that need singular values."""
    x = as_float(x)
    if ord is None or ord == "fro":
        return _tf_linalg.norm(x, axis=axis, keepdims=keepdims)
    if isinstance(ord, str):
        raise InvalidArgumentError(f"norm does not support `ord` {ord!r}.")
    return _tf_linalg.norm(x, ord, list(range(x.ndim)) if axis is None else axis, keepdims)


def cholesky(x: TensorLike) -> Tensor:
    """The lower triangular L with `L @ L.T == x`."""
    return factorizations.cholesky(x)


def det(x: TensorLike) -> Tensor:
    """The determinant."""
    return factorizations.det(x)


def inv(x: TensorLike) -> Tensor:
    """The inverse. A singular matrix is an error."""
    return factorizations.inv(x)


def solve(a: TensorLike, b: TensorLike) -> Tensor:
    """`b` holds matrices, or vectors if it has one axis fewer than `a`."""
    a, b = as_float(a), as_float(b)
    if b.ndim == a.ndim - 1:
        return arrays.squeeze(factorizations.solve(a, arrays.expand_dims(b, -1)), -1)
    return factorizations.solve(a, b)


def qr(x: TensorLike, mode: str = "reduced") -> Any:
    """An orthonormal and an upper triangular factor."""
    if mode not in ("reduced", "complete"):
        raise InvalidArgumentError(f'qr: `mode` is "reduced" or "complete", not {mode!r}.')
    return factorizations.qr(x, mode == "complete")


def svd(x: TensorLike, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """`u, s, vh` with `x = u @ diag(s) @ vh`, or only `s`."""
    result: Any = factorizations.svd(x, full_matrices, compute_uv)
    if not compute_uv:
        return result
    s, u, v = result
    return u, s, _tf_linalg.matrix_transpose(v)
