"""Layers that are whole networks."""

from tideflow._core import Layer, Module
from tideflow._core.models import Sequential as Sequential


class Model(Layer):
    """The base of a network that is written as a subclass. Train it with a `GradientTape`."""

    @property
    def layers(self) -> list[Layer]:
        """The layers that it holds itself, without those inside them."""
        below: list[Module] = self.submodules
        inner = {
            id(part) for layer in below if isinstance(layer, Layer) for part in layer.submodules
        }
        return [layer for layer in below if isinstance(layer, Layer) and id(layer) not in inner]
