"""A generator and a critic with a gradient penalty, with a loop of critic steps in `train_step`."""

import numpy as np
import tensorflow as tf
import tensorflow.keras.backend as K
from tensorflow.keras.layers import Dense, Input, LeakyReLU
from tensorflow.keras.models import Model, Sequential
from tensorflow.keras.optimizers import SGD

rng = np.random.default_rng(5)


def network(inputs, outputs):
    model = Sequential([Input((inputs,)), Dense(6), LeakyReLU(0.2), Dense(outputs)])
    model.set_weights([rng.normal(0, 0.5, w.shape) for w in model.get_weights()])
    return model


class WassersteinGAN(Model):
    def __init__(self, generator, critic):
        super().__init__()
        self.generator = generator
        self.critic = critic

    def compile(self, generator_optimizer, critic_optimizer):
        # TensorFlow's compiled step gives other numbers from run to run. Its eager one does not.
        super().compile(run_eagerly=True)
        self.generator_optimizer = generator_optimizer
        self.critic_optimizer = critic_optimizer

    def penalty(self, real, fake):
        between = 0.3 * real + 0.7 * fake
        with tf.GradientTape() as tape:
            tape.watch(between)
            scores = self.critic(between)
        slopes = K.sqrt(K.sum(K.square(tape.gradient(scores, between)), axis=1))
        return K.mean((slopes - 1.0) ** 2)

    def train_step(self, data):
        noise, real = data
        for _ in range(2):
            with tf.GradientTape() as tape:
                fake = self.generator(noise)
                distance = tf.reduce_mean(self.critic(real)) - tf.reduce_mean(self.critic(fake))
                critic_loss = 10 * self.penalty(real, fake) - distance
            weights = self.critic.trainable_weights[:-1]
            self.critic_optimizer.apply(tape.gradient(critic_loss, weights), weights)
        with tf.GradientTape() as tape:
            generator_loss = -tf.reduce_mean(self.critic(self.generator(noise)))
        weights = self.generator.trainable_weights
        self.generator_optimizer.apply(tape.gradient(generator_loss, weights), weights)
        return {"critic": critic_loss, "generator": generator_loss}


class Report(tf.keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        print(f"{batch}: {logs['critic']:.5f} {logs['generator']:.5f}")


gan = WassersteinGAN(network(3, 2), network(2, 1))
gan.compile(SGD(0.02), SGD(0.005, momentum=0.5))
noise = rng.normal(size=(24, 3)).astype("float32")
real = rng.normal([2.0, -1.0], 0.3, (24, 2)).astype("float32")
dataset = tf.data.Dataset.from_tensor_slices((noise, real)).batch(8)
gan.fit(dataset, epochs=2, verbose=0, shuffle=False, callbacks=[Report()])
print(gan.generator(noise[:2]).numpy())
