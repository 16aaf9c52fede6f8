"""Models as users write them. Each is a function of the module `keras`, of any version, and returns
the model and a batch of inputs."""

import numpy as np
from support import floats

ZOO = {}
TOKENS = np.array([[3, 1, 4, 0, 0], [2, 7, 1, 8, 2], [5, 0, 0, 0, 0]], np.int32)


def listed(make):
    ZOO[make.__name__] = make
    return make


def randomized(model):
    """New models have biases of zero and the like, which would hide a mix-up."""
    random = np.random.default_rng(1)
    values = []
    for weight, value in zip(model.weights, model.get_weights(), strict=True):
        if value.dtype.kind == "f":
            value = random.uniform(-0.5, 0.5, value.shape).astype(value.dtype)
        values.append(np.abs(value) + 0.5 if "variance" in getattr(weight, "name", "") else value)
    if values:
        model.set_weights(values)
    return model


def stack(keras, x, *layers):
    return keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name), *layers]), x


@listed
def dense(keras):
    layers = keras.layers
    return stack(
        keras,
        floats(3, 5),
        layers.Dense(8, "relu"),
        layers.Dropout(0.3),
        layers.Dense(8, "tanh", use_bias=False),
        layers.Dense(3, "softmax"),
    )


@listed
def convolutional(keras):
    layers = keras.layers
    return stack(
        keras,
        floats(3, 10, 10, 2),
        layers.Conv2D(4, 3, padding="same"),
        layers.BatchNormalization(),
        layers.ReLU(),
        layers.MaxPooling2D(),
        layers.Conv2D(4, 2, strides=2, activation="elu"),
        layers.BatchNormalization(scale=False),
        layers.Flatten(),
        layers.Dense(3),
    )


@listed
def bidirectional_lstm(keras):
    layers = keras.layers
    return stack(
        keras,
        TOKENS,
        layers.Embedding(9, 4, mask_zero=True),
        layers.Bidirectional(layers.LSTM(5, return_sequences=True)),
        layers.Bidirectional(layers.LSTM(3), merge_mode="sum"),
        layers.Dense(2),
    )


@listed
def gru(keras):
    layers = keras.layers
    return stack(
        keras,
        floats(3, 6, 4),
        layers.GRU(5, return_sequences=True),
        layers.GRU(4, reset_after=False, go_backwards=True),
        layers.Dense(2),
    )


@listed
def shared_layers(keras):
    layers = keras.layers
    left, right = keras.Input((4,)), keras.Input((4,))
    tower, norm = layers.Dense(4, "tanh"), layers.LayerNormalization()
    a, b = norm(tower(left)), norm(tower(tower(right)))
    joined = layers.Concatenate()([a, layers.Dense(4)(b), layers.Subtract()([a, b])])
    model = keras.Model([left, right], layers.Dense(1)(joined))
    return model, [floats(3, 4), floats(3, 4, seed=1)]


@listed
def nested_models(keras):
    layers = keras.layers
    inner = keras.Input((6,))
    encoder = keras.Model(inner, layers.BatchNormalization()(layers.Dense(3)(inner)))
    decoder = keras.Sequential([layers.Dense(5, "relu"), layers.Dense(6)])
    encoder.layers[1].trainable = False
    x = keras.Input((6,))
    return keras.Model(x, encoder(decoder(encoder(x)))), floats(3, 6)


@listed
def layer_in_two_models(keras):
    layers = keras.layers
    both = layers.Dense(4)
    inner = keras.Input((4,))
    part = keras.Model(inner, layers.Dense(4)(both(inner)))
    x = keras.Input((4,))
    return keras.Model(x, layers.Dense(2)(both(part(x)))), floats(3, 4)


@listed
def named_inputs_and_outputs(keras):
    layers = keras.layers
    words, size = keras.Input((5,), dtype="int32", name="words"), keras.Input((2,), name="size")
    text = layers.GlobalAveragePooling1D()(layers.Embedding(9, 4)(words))
    both = layers.concatenate([text, layers.Dense(4)(size)])
    outputs = {"kind": layers.Dense(3, name="kind")(both), "age": layers.Dense(1, name="age")(both)}
    model = keras.Model({"words": words, "size": size}, outputs)
    return model, {"words": TOKENS, "size": floats(3, 2)}


@listed
def transformer(keras):
    layers = keras.layers
    tokens = keras.Input((5,), dtype="int32")
    x = layers.Embedding(9, 6)(tokens)
    attended = layers.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True)
    x = layers.LayerNormalization(epsilon=1e-6)(x + attended)
    x = layers.Add()([x, layers.Dense(6)(layers.Dense(8, "gelu")(x))])
    x = layers.AdditiveAttention()([x, layers.Attention(use_scale=True)([x, x])])
    return keras.Model(tokens, layers.GlobalMaxPooling1D()(x)), TOKENS


@listed
def encoder_decoder(keras):
    layers = keras.layers
    source, target = keras.Input((None, 3)), keras.Input((None, 2))
    _, *state = layers.LSTM(4, return_state=True)(source)
    steps = layers.LSTM(4, return_sequences=True)(target, initial_state=state)
    outputs = [layers.TimeDistributed(layers.Dense(3))(steps), state[1]]
    return keras.Model([source, target], outputs), [floats(3, 4, 3), floats(3, 5, 2)]


@listed
def cells(keras):
    layers = keras.layers
    return stack(
        keras,
        floats(3, 6, 4),
        layers.Masking(),
        layers.SimpleRNN(4, return_sequences=True),
        layers.RNN([layers.LSTMCell(3), layers.GRUCell(2)]),
    )


@listed
def image_layers(keras):
    layers = keras.layers
    return stack(
        keras,
        floats(3, 8, 8, 3),
        layers.Rescaling(0.5, 1),
        layers.RandomFlip("horizontal"),
        layers.Normalization(mean=[1, 2, 3], variance=[1, 4, 9]),
        layers.ZeroPadding2D(),
        layers.DepthwiseConv2D(3),
        layers.SeparableConv2D(4, 3),
        layers.LeakyReLU(0.1),
        layers.SpatialDropout2D(0.1),
        layers.Conv2DTranspose(4, 2, strides=2),
        layers.GroupNormalization(2),
        layers.PReLU(shared_axes=[1, 2]),
        layers.UpSampling2D(),
        layers.AveragePooling2D(3),
        layers.Reshape((-1, 4)),
        layers.Conv1D(2, 3, padding="causal", dilation_rate=2),
    )


@listed
def regularized(keras):
    layer = keras.layers.Dense(
        4,
        kernel_initializer=keras.initializers.RandomNormal(stddev=0.1),
        bias_initializer=keras.initializers.Constant(0.1),
        kernel_regularizer=keras.regularizers.L1L2(0.01, 0.02),
        activity_regularizer="l2",
        kernel_constraint=keras.constraints.MaxNorm(0.5),
    )
    return stack(keras, floats(3, 5), layer, keras.layers.GaussianNoise(0.1))


@listed
def operators(keras):
    x = keras.Input((4, 6))
    a, b = keras.layers.Dense(6)(x), keras.layers.Dense(6)(x)
    y = (2.0 * a - b / 3)[:, -1, :4] * abs(b[:, 0, 2:]) + 1
    return keras.Model(x, keras.layers.Dense(2)(y)), floats(3, 4, 6)


def subclassed(keras):
    layers = keras.layers

    class Scale(layers.Layer):
        def build(self, shape):
            self.factor = self.add_weight(name="factor", shape=shape[-1:])
            self.shift = self.add_weight(name="shift", shape=shape[-1:], trainable=False)
            self.gate = self.add_weight(name="gate", shape=shape[-1:])

        def call(self, x):
            return x * self.factor + self.shift * self.gate

    class Block(layers.Layer):
        def __init__(self, units, **kwargs):
            super().__init__(**kwargs)
            self.units = units
            self.steps = [layers.Dense(units, "tanh"), Scale(), layers.Dense(units)]

        def call(self, x):
            for step in self.steps:
                x = step(x)
            return x

        def get_config(self):
            return {**super().get_config(), "units": self.units}

    class Net(keras.Model):
        def __init__(self, units=4, **kwargs):
            super().__init__(**kwargs)
            self.units = units
            self.stem = layers.Dense(units)
            self.blocks = [Block(units), Block(units)]
            self.norm = layers.BatchNormalization()
            self.heads = {"b": layers.Dense(2), "a": layers.Dense(2)}

        def call(self, x, training=None):
            x = self.norm(self.blocks[1](self.blocks[0](self.stem(x))), training=training)
            return self.heads["a"](x) - self.heads["b"](x)

        def get_config(self):
            return {**super().get_config(), "units": self.units}

    return {"Scale": Scale, "Block": Block, "Net": Net}
