"""The few parts of `tf.contrib` that were other names for what TensorFlow 1 had elsewhere."""

from __future__ import annotations

from typing import Any

import tideflow as tf
from tideflow.compat.v1 import initializers, layers, nn
from tideflow.compat.v1._building import module_of
from tideflow.compat.v1.nn import rnn_cell

_CELL_SUFFIXES = ("Cell", "Wrapper", "StateTuple")


def _xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: Any = "float32"
) -> Any:
    """Glorot's initializer."""
    return (initializers.glorot_uniform if uniform else initializers.glorot_normal)(seed, dtype)


def modules() -> Any:
    cells = {
        name: value
        for name, value in vars(rnn_cell).items()
        if name[0].isupper() and name.endswith(_CELL_SUFFIXES)
    }
    return module_of(
        "contrib",
        __doc__,
        rnn=module_of(
            "contrib.rnn",
            rnn_cell.__doc__,
            static_rnn=nn.static_rnn,
            static_bidirectional_rnn=nn.static_bidirectional_rnn,
            **cells,
        ),
        legacy_seq2seq=nn.seq2seq,
        layers=module_of(
            "contrib.layers",
            "Initializers and regularizers.",
            flatten=layers.flatten,
            xavier_initializer=_xavier_initializer,
            xavier_initializer_conv2d=_xavier_initializer,
            l1_regularizer=lambda scale: tf.keras.regularizers.L1(scale),
            # It is `scale * l2_loss`, which halves the sum of squares.
            l2_regularizer=lambda scale: tf.keras.regularizers.L2(scale / 2),
        ),
    )
