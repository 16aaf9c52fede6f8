"""Seeding a whole program."""

import random

import numpy as np

from tideflow._core.random import set_seed


def set_random_seed(seed: int) -> None:
    """Seeds Python's, NumPy's and Tideflow's default generators."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    set_seed(seed)
