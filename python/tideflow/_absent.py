"""Makes the error for a name that Tideflow lacks point to the page that lists such names."""

from __future__ import annotations

import opcode
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

_ADVICE = "Tideflow lacks some of TensorFlow's names: see docs/migrating.md."


def _is_importing_from(frame: FrameType) -> bool:
    return frame.f_code.co_code[frame.f_lasti] == opcode.opmap["IMPORT_FROM"]


def explain_absent_names(module_name: str) -> None:
    """For one module, which may already have a `__getattr__`. Call it as the module ends."""
    members = vars(sys.modules[module_name])
    earlier = members.get("__getattr__")

    def __getattr__(name: str) -> Any:
        if name == "__path__":  # Only then does `import module.absent` reach the finder.
            return []
        if submodule := sys.modules.get(f"{module_name}.{name}"):
            return submodule
        if earlier is not None:
            try:
                return earlier(name)
            except AttributeError as error:
                if error.name not in (None, name):
                    raise
        # `from module import name` would replace an AttributeError with a message of its own.
        if _is_importing_from(sys._getframe(1)):
            raise ImportError(f"cannot import name {name!r} from {module_name!r}. {_ADVICE}")
        raise AttributeError(f"module {module_name!r} has no attribute {name!r}. {_ADVICE}")

    members["__getattr__"] = __getattr__


class _LastFinder:
    """Is asked for a module of the package that no file holds."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> Any:
        if not name.startswith("tideflow."):
            return None
        parent, _, child = name.rpartition(".")
        found = getattr(sys.modules[parent], child, None)
        if not isinstance(found, ModuleType):
            raise ModuleNotFoundError(f"No module named {name!r}. {_ADVICE}", name=name)
        return ModuleSpec(name, self, loader_state=found)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """Lets a module be imported by a second path, as `tideflow.optimizers` is."""
        sys.modules[module.__name__] = vars(module)["__spec__"].loader_state


def explain_absent_names_in_package() -> None:
    """For imports of modules, and for each public module that has been imported so far."""
    sys.meta_path.append(_LastFinder())
    for name in list(sys.modules):
        if name.partition(".")[0] == "tideflow" and "._" not in name:
            explain_absent_names(name)
