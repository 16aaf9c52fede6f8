"""What initializers, regularizers and constraints share."""

from __future__ import annotations

import dataclasses
from typing import Any, ClassVar, Self

from tideflow.keras import _serialization


class Configured:
    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments. A subclass that takes any overrides it."""
        return {}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**_serialization.revived(config))


@dataclasses.dataclass(frozen=True)
class Stock(Configured):
    """A frozen dataclass whose name and fields are a config that the library understands."""

    _make_native: ClassVar[type[Any]]
    _native: ClassVar[Any]

    def __post_init__(self) -> None:
        stock = next(cls for cls in type(self).__mro__ if cls.__module__.startswith("tideflow."))
        native = type(self)._make_native(stock.__name__, Stock.get_config(self))
        object.__setattr__(self, "_native", native)

    def get_config(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Stock.__post_init__(self)


def resolve(identifier: Any, stock: type[Stock], home: str) -> Any:
    """The object for a name, a class or a config. A function, or None, is returned as it is."""
    if isinstance(identifier, str):
        identifier = stock._make_native(identifier, {}).described()
    return _serialization.resolve(identifier, home)
