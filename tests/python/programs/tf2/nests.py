"""Structures of tensors, in `tf.nest` and through compiled functions."""

import collections

import tensorflow as tf

Step = collections.namedtuple("Step", ["observation", "reward"])

steps = [
    Step({"position": tf.constant([i, i + 1.0]), "id": tf.constant(i)}, tf.constant(i / 4))
    for i in range(3)
]
batch = tf.nest.map_structure(lambda *parts: tf.stack(parts), *steps)
print(type(batch).__name__, [leaf.numpy().tolist() for leaf in tf.nest.flatten(batch)])
print(tf.nest.map_structure(lambda x: x.shape.as_list(), batch))
print(tf.nest.pack_sequence_as({"b": 0, "a": (0, [0, 0])}, [1, 2, 3, 4]))
print(tf.nest.is_nested(batch), tf.nest.is_nested("text"), tf.nest.flatten(None))

for other in ([1, 2], (1, 2, 3), {"a": 1}):
    try:
        tf.nest.assert_same_structure([0, 0], other)
        print("same")
    except (TypeError, ValueError):
        print("different")

specs = tf.nest.map_structure(lambda x: tf.TensorSpec([None, *x.shape[1:]], x.dtype), batch)


@tf.function(input_signature=[specs])
def discounted(trajectory):
    returns = tf.scan(lambda later, r: r + 0.9 * later, trajectory.reward, 0.0, reverse=True)
    return trajectory._replace(reward=returns), [tf.size(returns), None]


result, (count, nothing) = discounted(batch)
print(result.reward.numpy(), result.observation["id"].numpy(), count.numpy(), nothing)

parameters = {"w": [tf.Variable(2.0), tf.Variable(3.0)], "unused": tf.Variable(1.0)}
with tf.GradientTape() as tape:
    y = parameters["w"][0] * parameters["w"][1] ** 2
gradients = tape.gradient(y, parameters)
print(tf.nest.map_structure(lambda g: g if g is None else float(g), gradients))
