"""What a variable's arguments say about replicas."""

import enum
from typing import TypeVar

from tideflow.errors import InvalidArgumentError


class VariableAggregation(enum.Enum):
    """What becomes of the changes that replicas make. `NONE` keeps those of the first, too."""

    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = 3


class VariableSynchronization(enum.Enum):
    """Replicas' changes meet as `run` ends. `ON_READ` only makes `trainable=False` the default."""

    AUTO = 0
    ON_WRITE = 2
    ON_READ = 3


IN_LIBRARY_ORDER = (VariableAggregation.NONE, VariableAggregation.SUM, VariableAggregation.MEAN)

_Choice = TypeVar("_Choice", bound=enum.Enum)


def _member(kind: type[_Choice], given: object) -> _Choice:
    if given is None:
        return kind(0)
    if isinstance(given, kind):
        return given
    if isinstance(given, str) and given.upper() in kind.__members__:
        return kind[given.upper()]
    raise InvalidArgumentError(f"expected a tf.{kind.__name__}, but got {given!r}.")


def read_choices(aggregation: object, synchronization: object) -> tuple[int, bool]:
    """The library's number for the first, and whether the second is `ON_READ`."""
    chosen = _member(VariableAggregation, aggregation)
    number = IN_LIBRARY_ORDER.index(chosen) if chosen in IN_LIBRARY_ORDER else 0
    when = _member(VariableSynchronization, synchronization)
    return number, when is VariableSynchronization.ON_READ
