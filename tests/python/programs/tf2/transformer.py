"""A small causal Transformer: training with a masked loss, and greedy decoding in a graph."""

import numpy as np
import tensorflow as tf

VOCABULARY, WIDTH, END = 9, 8, 8


def positional_encoding(length, depth):
    angles = np.arange(length)[:, None] / 10000 ** (np.arange(depth // 2) / (depth // 2))
    return tf.cast(np.concatenate([np.sin(angles), np.cos(angles)], -1), tf.float32)


class Block(tf.keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.attention = tf.keras.layers.MultiHeadAttention(num_heads=2, key_dim=4)
        self.norm = tf.keras.layers.LayerNormalization()
        self.expand = tf.keras.layers.Dense(16, activation="gelu")
        self.project = tf.keras.layers.Dense(WIDTH)

    def call(self, x):
        x = self.norm(x + self.attention(query=x, value=x, key=x, use_causal_mask=True))
        return x + self.project(self.expand(x))


class LanguageModel(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.embedding = tf.keras.layers.Embedding(VOCABULARY, WIDTH)
        self.positions = positional_encoding(16, WIDTH)
        self.blocks = [Block() for _ in range(2)]
        self.head = tf.keras.layers.Dense(VOCABULARY)

    def call(self, tokens):
        x = self.embedding(tokens) * tf.math.sqrt(tf.cast(WIDTH, tf.float32))
        x += self.positions[tf.newaxis, : tf.shape(tokens)[1], :]
        for block in self.blocks:
            x = block(x)
        return self.head(x)


def masked_loss(labels, logits):
    losses = tf.keras.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True)
    mask = tf.cast(labels != 0, losses.dtype)
    return tf.reduce_sum(losses * mask) / tf.reduce_sum(mask)


tokens = np.array([[1, 2, 3, 4, 5, END], [3, 4, 5, END, 0, 0], [6, 7, END, 0, 0, 0]])
model = LanguageModel()
model(tokens)
rng = np.random.default_rng(6)
model.set_weights([rng.normal(0, 0.3, w.shape) for w in model.get_weights()])
model.compile(tf.keras.optimizers.SGD(0.2, momentum=0.5), masked_loss)
history = model.fit(tokens[:, :-1], tokens[:, 1:], epochs=30, shuffle=False, verbose=0)
print(np.array(history.history["loss"][:6]))


class Generator(tf.Module):
    def __init__(self, model):
        self.model = model

    @tf.function(input_signature=[tf.TensorSpec([], tf.int64)])
    def __call__(self, first):
        output = tf.TensorArray(tf.int64, size=0, dynamic_size=True).write(0, first[tf.newaxis])
        for i in tf.range(10):
            logits = self.model(tf.transpose(output.stack()), training=False)
            token = tf.argmax(logits[:, -1, :], axis=-1)
            output = output.write(i + 1, token)
            if token == END:
                break
        return tf.transpose(output.stack())


generate = Generator(model)
print(generate(1).numpy(), generate(6).numpy())
