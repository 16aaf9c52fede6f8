"""Layers, initializers and optimizers, under Keras 3's names."""

from tideflow.keras import activations, initializers, layers, models, optimizers, utils
from tideflow.keras.layers import Input, Layer
from tideflow.keras.models import Model, Sequential

__all__ = [
    "Input",
    "Layer",
    "Model",
    "Sequential",
    "activations",
    "initializers",
    "layers",
    "models",
    "optimizers",
    "utils",
]
