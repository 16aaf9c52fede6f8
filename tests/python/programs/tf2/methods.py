"""Compiled methods of plain classes: state for each instance, and variables made only once."""

import dataclasses
import functools

import tensorflow as tf


class Counter:
    def __init__(self, stride):
        self.stride = stride
        self.count = None

    @tf.function
    def __call__(self):
        if self.count is None:
            self.count = tf.Variable(0)
        return self.count.assign_add(self.stride)


ones, tens = Counter(1), Counter(10)
print([int(counter()) for counter in (ones, tens, ones, tens, ones)])


@tf.function
def wasteful(x):
    return tf.Variable(1.0) + x


try:
    wasteful(1.0)
except ValueError:
    print("variables are made only once")


@dataclasses.dataclass(frozen=True)
class Spring:
    stiffness: float
    damping: float = 0.1


class Integrator:
    def force(self, spring, x, v):
        return -spring.stiffness * x - spring.damping * v

    @staticmethod
    @tf.function
    def energy(x, v):
        return 0.5 * (x**2 + v**2)

    @tf.function
    def run(self, spring, x, steps, dt=0.05):
        v = tf.zeros_like(x)
        for _ in tf.range(steps):
            v += dt * self.force(spring, x, v)
            x += dt * v
        return x, self.energy(x, v)


class WithWall(Integrator):
    def force(self, spring, x, v):
        force = super().force(spring, x, v)
        if x < 0:
            force -= 20 * x
        return force


for integrator in (Integrator(), WithWall()):
    for spring in (Spring(1.0), Spring(4.0, 0.5)):
        x, energy = integrator.run(spring, tf.constant(1.0), tf.constant(60))
        print(f"{x:.5f} {energy:.5f}")

offset = 1
shifted = tf.function(lambda x: x + offset)
print(shifted(tf.constant(1)).numpy())
offset = 100
print(shifted(tf.constant(1)).numpy())
print(tf.function(functools.partial(tf.reduce_sum, axis=0))(tf.ones([2, 3])).numpy())
