"""What ops with several results return."""

from typing import NamedTuple

from tideflow._core import Tensor


class Unique(NamedTuple):
    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]  # TensorFlow's name hides `tuple.count`.


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


class Qr(NamedTuple):
    q: Tensor
    r: Tensor


class LogMatrixDeterminant(NamedTuple):
    sign: Tensor
    log_abs_determinant: Tensor


class Candidates(NamedTuple):
    sampled_candidates: Tensor
    true_expected_count: Tensor
    sampled_expected_count: Tensor
