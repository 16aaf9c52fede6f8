"""What a variable's arguments say about replicas."""

import enum
from typing import TypeVar

from tideflow.errors import InvalidArgumentError


class VariableAggregation(enum.Enum):
    """How replicas' changes meet. With the first and the last, each keeps its own."""

    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = 3


class VariableSynchronization(enum.Enum):
    """With `ON_READ` it is not trainable by default, and replicas see only their part of a sum."""

    AUTO = 0
    ON_WRITE = 2
    ON_READ = 3


#: By the number of the library's `Aggregation`, whose last is the sum on read.
IN_LIBRARY_ORDER = (
    VariableAggregation.NONE,
    VariableAggregation.SUM,
    VariableAggregation.MEAN,
    VariableAggregation.SUM,
)

_Choice = TypeVar("_Choice", bound=enum.Enum)


def _member(kind: type[_Choice], given: object) -> _Choice:
    if given is None:
        return kind(0)
    if isinstance(given, kind):
        return given
    if isinstance(given, str) and given.upper() in kind.__members__:
        return kind[given.upper()]
    raise InvalidArgumentError(f"expected a tf.{kind.__name__}, but got {given!r}.")


def library_number(aggregation: object) -> int:
    chosen = _member(VariableAggregation, aggregation)
    return IN_LIBRARY_ORDER.index(chosen) if chosen in IN_LIBRARY_ORDER else 0


def is_on_read(synchronization: object) -> bool:
    return _member(VariableSynchronization, synchronization) is VariableSynchronization.ON_READ
