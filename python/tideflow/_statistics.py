"""The result of `tf.unique_with_counts`, which the extension fills in."""

from typing import NamedTuple

from tideflow._core import Tensor


class UniqueWithCounts(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]  # TensorFlow's name hides `tuple.count`.
