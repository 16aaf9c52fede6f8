"""A recurrent network written as a Python loop over time, and trained."""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(1)


class Recurrent(tf.Module):
    def __init__(self, features, units):
        super().__init__()
        self.kernel = tf.Variable(rng.normal(0, 0.4, (features + units, units)), dtype=tf.float32)
        self.bias = tf.Variable(tf.zeros(units))
        self.units = units

    @tf.function(
        input_signature=[tf.TensorSpec([None, None, 3]), tf.TensorSpec([None], dtype=tf.int32)]
    )
    def __call__(self, inputs, lengths):
        inputs = tf.transpose(inputs, [1, 0, 2])
        steps = tf.shape(inputs)[0]
        state = tf.zeros([tf.shape(inputs)[1], self.units])
        states = tf.TensorArray(tf.float32, size=steps)
        for t in tf.range(steps):
            candidate = tf.tanh(tf.concat([inputs[t], state], -1) @ self.kernel + self.bias)
            state = tf.where((t < lengths)[:, tf.newaxis], candidate, state)
            states = states.write(t, state)
        return tf.transpose(states.stack(), [1, 0, 2]), state


model = Recurrent(3, 4)
optimizer = tf.keras.optimizers.Adam(0.05)


@tf.function(reduce_retracing=True)
def train_step(inputs, lengths):
    with tf.GradientTape() as tape:
        outputs, last = model(inputs, lengths)
        loss = tf.reduce_mean((last - 0.5) ** 2) + 0.1 * tf.reduce_mean(tf.abs(outputs))
    gradients, norm = tf.clip_by_global_norm(tape.gradient(loss, model.trainable_variables), 0.5)
    optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
    return loss, norm


for step in range(6):
    batch, time = 2 + step % 2, 3 + step
    x = rng.normal(size=(batch, time, 3)).astype("float32")
    loss, norm = train_step(x, rng.integers(1, time + 1, batch).astype("int32"))
    print(f"{step}: loss {loss:.5f}, norm {norm:.5f}")
print(model.bias.numpy())
