"""How many threads large work uses."""

from tideflow._core import get_intra_op_parallelism_threads, set_intra_op_parallelism_threads
from tideflow.errors import InvalidArgumentError

__all__ = [
    "get_inter_op_parallelism_threads",
    "get_intra_op_parallelism_threads",
    "set_inter_op_parallelism_threads",
    "set_intra_op_parallelism_threads",
]


def get_inter_op_parallelism_threads() -> int:
    """1: ops run one after another."""
    return 1


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Accepts 1, and 0 for the default."""
    if num_threads not in (0, 1):
        raise InvalidArgumentError(
            f"`num_threads` is {num_threads}, but ops run one after another. "
            "Use set_intra_op_parallelism_threads."
        )
