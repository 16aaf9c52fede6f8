"""Federated learning: values at the server and the clients, and federated averaging."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from tideflow._absent import explain_absent_names as _explain_absent_names
from tideflow._core.federated import *
from tideflow._core.federated import Placement
from tideflow.data import Dataset as _Dataset
from tideflow.errors import DTypeError as _DTypeError

SERVER = Placement.SERVER
CLIENTS = Placement.CLIENTS


class ClientResult(NamedTuple):
    examples: int
    metrics: dict[str, Any]


class RoundResult(NamedTuple):
    """What a round of training or evaluation gives. `clients` and `failures` go by client id."""

    round: int
    metrics: dict[str, Any]
    clients: dict[int, ClientResult]
    failures: dict[int, str]


def sequence_reduce(value: _Dataset, zero: Any, op: Callable[[Any, Any], Any]) -> Any:
    """Folds `op(state, element)` over a dataset. It is compiled, and may train a model."""
    if not isinstance(value, _Dataset):
        raise _DTypeError(f"`sequence_reduce` takes one client's dataset, not {value!r}.")
    return value.reduce(zero, op)


_explain_absent_names(__name__)
