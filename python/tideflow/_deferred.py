"""Restored values that wait for the attributes that they belong to."""

from __future__ import annotations

from typing import Any

from tideflow._core import Module, Tensor

_AWAITED = "_awaited_values"


class Awaited:
    """The values of one restore that no variable has taken yet, by their keys in the file."""

    def __init__(self, values: dict[str, Tensor]) -> None:
        self.values = values

    def leave_with(self, module: Module, prefix: str) -> None:
        """Has the module, and each below it, ask for them as it gains an attribute."""
        if not any(key.startswith(prefix) for key in self.values):
            vars(module).pop(_AWAITED, None)
            return
        vars(module)[_AWAITED] = self, prefix
        for name, value in list(vars(module).items()):
            self._leave_inside(value, f"{prefix}{name}/" if name else prefix)

    def _leave_inside(self, value: Any, prefix: str) -> None:
        if isinstance(value, Module):
            self.leave_with(value, prefix)
        elif isinstance(value, (list, tuple, dict)) and any(
            k.startswith(prefix) for k in self.values
        ):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                self._leave_inside(item, f"{prefix}{key}/")


def deliver(module: Module) -> None:
    """Called when a module that awaits values has gained a variable or a module."""
    awaited, prefix = vars(module)[_AWAITED]
    below = {
        key.removeprefix(prefix): x for key, x in awaited.values.items() if key.startswith(prefix)
    }
    module.load_state_dict(below, allow_missing=True, allow_unused=True)
    for key in module.named_variables():
        awaited.values.pop(prefix + key, None)
    awaited.leave_with(module, prefix)
