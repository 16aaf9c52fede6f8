"""Keras's layers and `tf.function` in a graph, beside eager code, and a target network."""

import threading

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
rng = np.random.default_rng(7)


@tf.function
def huber(error):
    size = tf.abs(error)
    return tf.reduce_mean(tf.where(size < 1, error**2 / 2, size - 0.5))


def network(name, states):
    with v1.variable_scope(name):
        kernel = tf.constant_initializer(rng.normal(size=(3, 8)))
        hidden = tf.keras.layers.Dense(8, "relu", kernel_initializer=kernel)(states)
        weights = v1.get_variable("weights", initializer=rng.normal(size=(8, 2)).astype("float32"))
        return hidden @ weights, weights


graph = tf.Graph()
with graph.as_default():
    states = v1.placeholder(tf.float32, [None, 3])
    actions = v1.placeholder(tf.int32, [None])
    rewards = v1.placeholder(tf.float32)
    online, online_weights = network("online", states)
    target, target_weights = network("target", states)
    taken = tf.reduce_sum(online * tf.one_hot(actions, 2), axis=1)
    loss = huber(tf.stop_gradient(rewards + 0.9 * tf.reduce_max(target, axis=1)) - taken)
    train = v1.train.AdamOptimizer(0.05).minimize(loss)
    follow = tf.group(target_weights.assign(0.5 * target_weights + 0.5 * online_weights))
    init = v1.global_variables_initializer()
    print(tf.executing_eagerly(), loss.graph is graph, len(v1.trainable_variables()))
graph.finalize()

print(tf.executing_eagerly(), huber(tf.constant([0.5, 3.0])).numpy())
session = v1.Session(graph=graph)
session.run(init)


def work():
    for _ in range(3):
        batch = {
            states: rng.normal(size=(4, 3)),
            actions: [0, 1, 1, 0],
            rewards: rng.normal(size=4),
        }
        print(f"{session.run([loss, train], batch)[0]:.5f}")
    session.run(follow)


coordinator = v1.train.Coordinator()
for _ in range(2):
    worker = threading.Thread(target=work)
    worker.start()
    coordinator.join([worker])
    print(coordinator.should_stop())
print(session.run(target_weights)[:2])
