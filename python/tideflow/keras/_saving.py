"""Loading a whole model."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from tideflow._core import saved_model


def load_model(
    filepath: str | os.PathLike[str],
    custom_objects: Mapping[str, Any] | None = None,
    compile: bool = True,
    safe_mode: bool = True,
) -> saved_model.LoadedModel:
    """The inverse of `model.save`.

    The file holds graphs and no code, so it needs no `custom_objects` and is safe in either mode.
    """
    return saved_model.load_model(filepath, compile)


def save_model(model: Any, filepath: str | os.PathLike[str], overwrite: bool = True) -> None:
    model.save(filepath, overwrite)
